// The least of a page's side of the benchmark's protocol.
var WOB_TASK_READY = true, WOB_DONE_GLOBAL = false, WOB_RAW_REWARD_GLOBAL = 0;

Math.seedrandom = (seed) => (Math.random = () => (seed % 3) / 3);

onload = () => document.body.insertAdjacentHTML("beforeend", '<div id="reward-display">Scoreboard</div>');

var core = {
  EPISODE_MAX_TIME: 1,
  getUtterance: () => document.querySelector("#query").textContent,
  updateDisplay: (reward) => (document.querySelector("#reward-display").textContent = "Scored " + reward),
  startEpisodeReal() {
    WOB_TASK_READY = WOB_DONE_GLOBAL = false;
    setTimeout(() => (genProblem(), (WOB_TASK_READY = true)), 30);
    setTimeout(() => core.endEpisode(-1), core.EPISODE_MAX_TIME);
  },
  endEpisode(reward) {
    if (WOB_DONE_GLOBAL) return;
    WOB_DONE_GLOBAL = true;
    WOB_RAW_REWARD_GLOBAL = reward;
    console.log("Scored " + reward);
    core.updateDisplay(reward);
  },
};
