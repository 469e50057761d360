// Starts one episode and reports its reward, over a socket that only the adapter hears.

document.head.appendChild(document.createElement("style")).textContent = "#reward-display, #click-canvas { display: none !important }";

addEventListener("load", () => {
  const page = /** @type {any} */ (window);
  const socket = new WebSocket(`ws://${location.host}/referee${location.search}`);
  const say = (/** @type {object} */ message) => socket.send(JSON.stringify(message));
  const nothing = () => {};
  const sayResult = () => say({ done: page.WOB_DONE_GLOBAL, reward: page.WOB_RAW_REWARD_GLOBAL });

  // The score is never written to the page or the console, since an agent can read both.
  function hideScore() {
    const { core } = page;
    core.updateDisplay = core.reloadDisplay = core.countdownTimer = core.canvasDrawElementClick = nothing;
    const end = core.endEpisode;
    core.endEpisode = (/** @type {unknown[]} */ ...verdict) => {
      const { log } = console;
      console.log = nothing;
      try {
        end.apply(core, verdict);
      } finally {
        console.log = log;
        if (page.WOB_DONE_GLOBAL) sayResult();
      }
    };
  }

  /** @param {{seed: number, limit_ms: number}} order */
  async function start({ seed, limit_ms }) {
    const { core } = page;
    hideScore();
    page.Math.seedrandom(seed);
    core.EPISODE_MAX_TIME = limit_ms;
    core.startEpisodeReal();
    core.startEpisodeReal = nothing; // the cover that follows an episode would start another
    while (!page.WOB_TASK_READY) await new Promise((resolve) => setTimeout(resolve, 10));
    const said = core.getUtterance();
    say({ utterance: said.utterance ?? said }); // some pages add the answer's fields
  }

  socket.onmessage = ({ data }) => {
    const order = JSON.parse(data);
    if (order.stop) sayResult();
    else start(order).catch((error) => say({ error: String(error) }));
  };
});
