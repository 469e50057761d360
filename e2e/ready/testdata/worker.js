onmessage = ({ ports: [port] }) => {
  if (port) port.onmessage = () => setTimeout(() => port.postMessage("result"), 300);
  else postMessage({ type: "progress" }), setTimeout(() => postMessage("result"), 300);
};
