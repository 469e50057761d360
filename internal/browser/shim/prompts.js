// What Chrome would ask a person: to print, where to save a file, or for a permission.

import { afterCall, wrap } from "./wrap.js";

const Signal = CustomEvent;
const Pointer = FocusEvent;

/**
 * Sends an event to belay's isolated world, and says whether that took it. A document that a script has written
 * has lost its listeners, so the windows around it are tried too.
 * @param {() => Event} event
 */
function offer(event) {
  return [window, parent, top, opener].some((target) => {
    try {
      return Boolean(target) && !target.dispatchEvent(event());
    } catch {
      return false; // another origin's
    }
  });
}

/** @param {string} prompt */
function report(prompt) {
  return offer(() => new Signal("belayprompt", { detail: prompt, cancelable: true }));
}

export function answerPrompts() {
  wrap(window, "print", (call, self, args) => {
    if (!report("")) return Reflect.apply(call, self, args); // a person has the window
    dispatchEvent(new Event("beforeprint"));
    offer(() => new Pointer("belayprint", { relatedTarget: document.documentElement, cancelable: true }));
    setTimeout(() => dispatchEvent(new Event("afterprint")));
  });
  wrap(window, "showSaveFilePicker", (call, self, args) =>
    report("save") ? Promise.resolve(savedFile(args[0]?.suggestedName || "download")) : Reflect.apply(call, self, args),
  );
  wrap(window, "showOpenFilePicker", (call, self, args) =>
    report("") ? pickFiles(Boolean(args[0]?.multiple)) : Reflect.apply(call, self, args),
  );
  reportRefusals();
}

function reportRefusals() {
  const scope = /** @type {Record<string, any>} */ (/** @type {unknown} */ (window));
  for (const [owner, method, prompt] of [
    [scope.MediaDevices?.prototype, "getUserMedia", "camera"],
    [scope.MediaDevices?.prototype, "getDisplayMedia", "screen"],
    [scope.Clipboard?.prototype, "readText", "clipboard"],
    [scope.Clipboard?.prototype, "read", "clipboard"],
    [scope.USB?.prototype, "requestDevice", "device"],
    [scope.Bluetooth?.prototype, "requestDevice", "device"],
    [scope.HID?.prototype, "requestDevice", "device"],
    [scope.Serial?.prototype, "requestPort", "device"],
    [scope.Navigator.prototype, "requestMIDIAccess", "device"],
    [scope.Navigator.prototype, "share", "share"],
    [scope.PaymentRequest?.prototype, "show", "payment"],
    [scope, "showDirectoryPicker", "folder"],
  ]) {
    wrap(owner, method, (call, self, args) =>
      Reflect.apply(call, self, args).catch((/** @type {unknown} */ error) => {
        report(prompt);
        throw error;
      }),
    );
  }
  afterCall(scope.Notification, "requestPermission", (_, __, answer) =>
    answer?.then((/** @type {string} */ state) => state === "granted" || report("notifications")),
  );
  for (const method of ["getCurrentPosition", "watchPosition"]) {
    wrap(scope.Geolocation?.prototype, method, (call, self, [found, failed, options]) => {
      const notice = (/** @type {GeolocationPositionError} */ error) => {
        if (error.code === error.PERMISSION_DENIED) report("location");
        failed?.(error);
      };
      return Reflect.apply(call, self, [found, notice, options]);
    });
  }
  // Chrome's own sheet for these stays open, with nobody to answer it.
  for (const method of ["get", "create"]) {
    afterCall(scope.CredentialsContainer?.prototype, method, (_, [options]) => {
      if (options?.publicKey && options.mediation !== "conditional") report("passkey");
    });
  }
}

/** What a picker gives for a file. @param {string} name @param {() => File} content */
function handleOf(name, content) {
  const granted = async () => "granted";
  return {
    kind: "file",
    name,
    getFile: async () => content(),
    queryPermission: granted,
    requestPermission: granted,
    /** @param {unknown} other */
    async isSameEntry(other) {
      return other === this;
    },
  };
}

/** A file that becomes a download each time it is written and closed. @param {string} name */
function savedFile(name, saved = new Blob()) {
  /** @param {{keepExistingData?: boolean}} [options] */
  async function createWritable(options) {
    let data = options?.keepExistingData ? saved : new Blob();
    let at = 0;
    /** @param {number} size */
    const upTo = (size) => new Blob([data.slice(0, size), new Uint8Array(Math.max(0, size - data.size))]);
    const stream = new WritableStream({
      write(chunk) {
        const isCommand = !(chunk instanceof Blob) && typeof chunk?.type === "string";
        const { type, position, size, data: part } = isCommand ? chunk : { type: "write", data: chunk };
        at = position ?? at;
        if (type === "truncate") [data, at] = [upTo(size), Math.min(at, size)];
        if (type !== "write") return;
        const added = new Blob([part]);
        data = new Blob([upTo(at), added, data.slice(at + added.size)]);
        at += added.size;
      },
      close() {
        saved = data;
        Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(saved) }).click();
      },
    });
    /** @param {unknown} chunk */
    const write = (chunk) => {
      const writer = stream.getWriter();
      const written = writer.write(chunk);
      writer.releaseLock();
      return written;
    };
    return Object.assign(stream, {
      write,
      seek: (/** @type {number} */ position) => write({ type: "seek", position }),
      truncate: (/** @type {number} */ size) => write({ type: "truncate", size }),
    });
  }
  return { ...handleOf(name, () => new File([saved], name)), createWritable };
}

/** Asks by a file input, which upload can answer. @param {boolean} multiple */
function pickFiles(multiple) {
  return new Promise((resolve) => {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple });
    input.onchange = () =>
      resolve([...(input.files ?? [])].map((file) => ({ ...savedFile(file.name, file), getFile: async () => file })));
    input.click();
  });
}
