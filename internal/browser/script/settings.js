// What the daemon supplies as the script starts.

export const settings = {
  /** Names the events by which this world and the page's shim talk. */
  channel: "",
  /** The DOM properties that a form's field could hide. @type {string[]} */
  shadowable: [],
  /** Ends the alias of each shadowable property. No page can guess it. */
  aliasSuffix: "",
  /** Set only by a test build, to show what leaving hidden text out prevents. */
  showsHiddenText: false,
};
