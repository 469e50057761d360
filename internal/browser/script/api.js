// What the daemon may call. Each call looks at the page afresh.

function forgetPage() {
  sights.clear();
  textBoxes.clear();
  roles.clear();
  knowsListeners = false;
  rowMarks.clear();
}

/** @param {{text: string, lately: boolean}} request */
function showsText({ text, lately }) {
  const sought = squash(text).toLowerCase();
  return !showing(document, text).next().done || (lately && [...glimpses.keys()].some((seen) => hasPhrase(withSecretsMasked(seen).toLowerCase(), sought)));
}

/** The boxes of the controls in sight, and of whatever shows a secret. @param {{refs: number[]}} request */
function boxesToDraw({ refs }) {
  const plain = (/** @type {DOMRect} */ { x, y, width, height }) => ({ x, y, width, height });
  const marks = refs.map((ref) => {
    const el = meanings.get(ref)?.element.deref();
    return el?.isConnected ? plain(boxOf(surfaceOf(el))) : { x: 0, y: 0, width: 0, height: 0 };
  });
  const fields = queryDeep(document, "input,textarea").filter(isTextField)
    .filter((el) => el.value && el.type !== "password" && (isSecretField(el) || withSecretsMasked(squash(el.value)) !== squash(el.value)));
  const echoes = maskedTexts.flatMap(({ text }) => holdersOf(document, text));
  return { marks, covers: [...fields, ...echoes, ...labelsWithSecrets()].filter(isRendered).map((el) => plain(el.matches("input,textarea,select,img") ? el.getBoundingClientRect() : textBox(el))) };
}

/** Runs once all the files have, before any script of the page's. @param {string} channelName @param {string} suffix @param {string} shadowable @param {boolean} unguarded */
function start(channelName, suffix, shadowable, unguarded) {
  showsHiddenText = unguarded;
  defineAliases(shadowable.split(" "), suffix);
  channel = channelName;
  listenForPresses();
  listenToPage();
  listenToClipboard();
  listenForSecretsAndDownloads();
  listenForSubmissions();
  listenForLayers();
  listenForEdits();
  listenForObjections();
  listenForChanges();
  beginAction(); // loading is the first
  Object.assign(globalThis, { belay: { call, takeSuspects, adoptRoot, adoptFrame, element: elementOf, fileInput } });
}

/** @type {Record<string, (request: any) => unknown>} */
const methods = {
  view, isAsViewed, find, locate, showsText, pageFacts, keyFields, readMarkdown, extractRows, boxesToDraw, seenFrames, frameBoxes,
  aim, throughFrame, disarm, measure, scrollPart, seek,
  enterField, setValue, pasteInto, commitField, readField, findToggle, chooseNative, findOption, isChosen, staysOpen, leaveIfOpen, focusOn, focusedLine, controlFacts,
  beginAction, observePage, settle, endAction, pageChange, twoFrames, restPointer, stillBusy,
  readDOM, pointedAt, shiftPage,
  takesFiles, clipboardKey, finishCut, refusePastes, pasteAtClick, offerText, setMaskedTexts, holdsSecret, insertSecret,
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

/** Runs a method that has travelled with another, and gives its line of the answer. @param {string} batched */
function runBatched(batched) {
  try {
    forgetPage();
    return "\n" + JSON.stringify({ value: methods[batched](null) });
  } catch (error) {
    return "\n" + JSON.stringify(refusalOf(error));
  }
}

/** Answers in JSON, which crosses to the daemon faster than objects do. @param {string} method @param {unknown} request @param {string} batched */
async function call(method, request, batched = "") {
  const batchReply = batched && runBatched(batched);
  try {
    forgetPage();
    const value = await methods[method](request);
    return JSON.stringify({ value, suspects: suspectedHosts.size }) + batchReply;
  } catch (error) {
    return JSON.stringify(refusalOf(error)) + batchReply;
  } finally {
    if (mayEchoSecrets(method) || (batched && mayEchoSecrets(batched))) noticeSecrets();
  }
}
