// What the daemon may call. Each call looks at the page afresh.

import { aim, disarm, heedAria, listenForPresses, measure, surfaceOf, throughFrame } from "./aim.js";
import { readBoxes, secretSlots } from "./boxes.js";
import { chooseNative, findOption, hasToken, isChosen, leaveIfOpen, leaveList, listState } from "./choices.js";
import { clipboardKey, finishCut, listenToClipboard, pasteAtClick, refusePastes } from "./clipboard.js";
import { pointedAt, readDOM, shiftPage } from "./dom.js";
import { closeDropdown, openDropdown } from "./dropdown.js";
import { extractRows } from "./extract.js";
import {
  commitField,
  controlFacts,
  enterField,
  findToggle,
  focusedLine,
  focusOn,
  pasteInto,
  pickDate,
  readField,
  setValue,
} from "./fields.js";
import { find, hasPhrase, showing } from "./find.js";
import { exactSuggestion, fieldKind } from "./form.js";
import { isAsViewed, listenForChanges } from "./freshness.js";
import { formCharset, keyFields } from "./keyfields.js";
import { landedAt, landingPoint } from "./landing.js";
import { allCovers, forgetLayers, isCovered } from "./layers.js";
import { holdersOf, locate } from "./locate.js";
import { changedLook } from "./looks.js";
import { listenForPrompts, whenDrawn } from "./prompts.js";
import { MAX_READ, readMarkdown } from "./read.js";
import { listenForEdits, rowMarks } from "./records.js";
import { elementOf, meanings, Refusal } from "./refs.js";
import { forgetRoles } from "./role.js";
import { linksNamed } from "./rules.js";
import { scrollPart, seek } from "./scroll.js";
import {
  holdsSecret,
  insertSecret,
  labelsWithSecrets,
  listenForSecretsAndDownloads,
  maskedTexts,
  mayEchoSecrets,
  noticeSecrets,
  offerText,
  setMaskedTexts,
  withSecretsMasked,
} from "./secrets.js";
import { namedSelects } from "./selects.js";
import { settings } from "./settings.js";
import {
  beginAction,
  endAction,
  expectsChange,
  glimpses,
  listenForObjections,
  listenToPage,
  observePage,
  pageChange,
  restPointer,
  settle,
  stillBusy,
  twoFrames,
} from "./settle.js";
import { boxOf, forgetSights, isRendered, isSeen, seenPieces, textBox } from "./sight.js";
import { isSecretField, isTextField } from "./state.js";
import { listenForSubmissions } from "./submitting.js";
import { forgetTables } from "./tables.js";
import {
  adoptFrame,
  adoptRoot,
  defineAliases,
  frameBoxes,
  queryDeep,
  seenFrames,
  squash,
  suspectedHosts,
  takeSuspects,
} from "./tree.js";
import { cancelledKeys, endTyping, followCaret, readBlocks, traceText } from "./typing.js";
import { acceptsDrop, fileInput, takesFiles, watchDrop } from "./upload.js";
import { pageFacts, view } from "./view.js";
import { listenForLayers } from "./walk.js";

export function forgetPage() {
  forgetSights();
  forgetRoles();
  forgetTables();
  forgetLayers();
  rowMarks.clear();
}

/**
 * Whether the page has put text in a field, such as a total. Other fields may only hold what the caller typed.
 * @param {string} sought
 */
function readOnlyFieldShows(sought) {
  const holders = queryDeep(document, "input[readonly],textarea[readonly]")
    .filter(isTextField)
    .filter((el) => !isSecretField(el) && hasPhrase(withSecretsMasked(squash(el.value)).toLowerCase(), sought))
    .filter((el) => isSeen(el));
  const covers = holders.length ? allCovers() : []; // it walks the page
  return holders.some((el) => !isCovered(covers, el, el.getBoundingClientRect()));
}

/** @param {{text: string, lately: boolean}} request */
function showsText({ text, lately }) {
  const sought = squash(text).toLowerCase();
  return (
    !showing(document, text).next().done ||
    readOnlyFieldShows(sought) ||
    (lately && [...glimpses.keys()].some((seen) => hasPhrase(withSecretsMasked(seen).toLowerCase(), sought)))
  );
}

/** The boxes of the controls in sight, and of whatever shows a secret. @param {{refs: number[]}} request */
export function boxesToDraw({ refs }) {
  const plain = (/** @type {DOMRect} */ { x, y, width, height }) => ({ x, y, width, height });
  const marks = refs.map((ref) => {
    const el = meanings.get(ref)?.element.deref();
    return el?.isConnected ? plain(boxOf(surfaceOf(el))) : { x: 0, y: 0, width: 0, height: 0 };
  });
  const fields = queryDeep(document, "input,textarea")
    .filter(isTextField)
    .filter(
      (el) =>
        el.value &&
        el.type !== "password" &&
        (isSecretField(el) || withSecretsMasked(squash(el.value)) !== squash(el.value)),
    );
  const echoes = maskedTexts.flatMap(({ text }) => holdersOf(document, text));
  return {
    marks,
    covers: [...fields, ...echoes, ...labelsWithSecrets(), ...secretSlots()]
      .filter(isRendered)
      .map((el) => plain(el.matches("input,textarea,select,img") ? el.getBoundingClientRect() : textBox(el))),
  };
}

/** The entry point. It runs before any script of the page's. @param {typeof settings} given */
export function start(given) {
  Object.assign(settings, given);
  defineAliases(settings.shadowable, settings.aliasSuffix);
  listenForPresses();
  listenToPage();
  listenToClipboard();
  listenForSecretsAndDownloads();
  listenForSubmissions();
  listenForPrompts();
  listenForLayers();
  listenForEdits();
  listenForObjections();
  listenForChanges();
  beginAction(); // loading is the first
  Object.assign(globalThis, { belay: { call, takeSuspects, adoptRoot, adoptFrame, element: elementOf, fileInput } });
}

/** @type {Record<string, (request: any) => unknown>} */
const methods = {
  view,
  isAsViewed,
  find,
  locate,
  showsText,
  pageFacts,
  formCharset,
  namedSelects,
  openDropdown,
  closeDropdown,
  keyFields,
  readMarkdown,
  extractRows,
  boxesToDraw,
  seenFrames,
  frameBoxes,
  aim,
  throughFrame,
  disarm,
  measure,
  scrollPart,
  seek,
  heedAria,
  enterField,
  endTyping,
  traceText,
  followCaret,
  readBlocks,
  cancelledKeys,
  readBoxes,
  pickDate,
  setValue,
  pasteInto,
  commitField,
  readField,
  findToggle,
  fieldKind,
  exactSuggestion,
  chooseNative,
  findOption,
  hasToken,
  isChosen,
  listState,
  leaveIfOpen,
  leaveList,
  focusOn,
  focusedLine,
  controlFacts,
  beginAction,
  observePage,
  settle,
  endAction,
  changedLook,
  pageChange,
  twoFrames,
  restPointer,
  stillBusy,
  expectsChange,
  readDOM,
  pointedAt,
  shiftPage,
  takesFiles,
  watchDrop,
  acceptsDrop,
  landingPoint,
  landedAt,
  whenDrawn,
  clipboardKey,
  finishCut,
  refusePastes,
  pasteAtClick,
  offerText,
  setMaskedTexts,
  holdsSecret,
  insertSecret,
  allText: () => seenPieces(document.documentElement, MAX_READ).join("\n"),
  linksNamed,
  deviceScale: () => devicePixelRatio,
};

/** @param {unknown} error */
function refusalOf(error) {
  if (error instanceof Refusal) return { refusal: error, suspects: suspectedHosts.size };
  if (error instanceof RangeError) return { refusal: new Refusal("too_deep") };
  throw error;
}

/**
 * Runs a method that has travelled with another, and gives its line of the answer.
 * @param {string} method
 * @param {unknown} request
 */
function runBeside(method, request) {
  try {
    forgetPage();
    return JSON.stringify({ value: methods[method](request) });
  } catch (error) {
    return JSON.stringify(refusalOf(error));
  }
}

/**
 * Answers in JSON, which crosses to the daemon faster than objects do: a line for the method itself, and then one
 * each for those that ran before and after it.
 * @param {string} method
 * @param {unknown} request
 * @param {string} before
 * @param {{method: string, request: unknown} | null} after
 */
async function call(method, request, before = "", after = null) {
  const beforeLine = before && runBeside(before, null);
  let ownLine;
  try {
    forgetPage();
    const value = await methods[method](request);
    ownLine = JSON.stringify({ value, suspects: suspectedHosts.size });
  } catch (error) {
    ownLine = JSON.stringify(refusalOf(error));
  } finally {
    if (mayEchoSecrets(method) || (before && mayEchoSecrets(before))) noticeSecrets();
  }
  return [ownLine, beforeLine, after ? runBeside(after.method, after.request) : ""].join("\n");
}
