// Tells the test's server what the page got, before the page goes on.
function report(event) {
  const request = new XMLHttpRequest();
  request.open("GET", "/report?event=" + encodeURIComponent(event), false);
  request.send();
}
const $ = (selector) => document.querySelector(selector);
// The same server under a name that makes it another site.
const otherSite = location.origin.includes("localhost") ? location.origin.replace("localhost", "127.0.0.1") : location.origin.replace("127.0.0.1", "localhost");
