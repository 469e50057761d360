// Lists of names, written as words. This module imports nothing, so that others may use it while they load.

/** @param {string} words */
export function wordSet(words) {
  return new Set(words.trim().split(/\s+/));
}
