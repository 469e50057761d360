// Reads and writes an origin's storage, for a saved login. It is sent by itself, and only when it is needed.
// Each kind of storage is a flat table of texts, so that the daemon can compare entries without knowing the kind.

/** @typedef {Record<string, string>} Table */
/** @typedef {{read(): Promise<Table>, write(table: Table): Promise<void>}} Store */

// A login is small. What is larger than this, in characters, is the application's cache of its data.
const maxPart = 256 << 10;
const maxKind = 2 << 20;
const maxEntries = 500;

/** @param {() => Storage} area @returns {Store} */
const webStorage = (area) => ({
  read: async () => Object.fromEntries(Object.entries(area())),
  write: async (table) => Object.entries(table).forEach(([name, value]) => area().setItem(name, value)),
});

/** @type {Record<string, Store>} */
const kinds = {
  local: webStorage(() => localStorage),
  session: webStorage(() => sessionStorage),
  indexedDB: { read: readDatabases, write: writeDatabases },
  cache: { read: readCaches, write: writeCaches },
  files: { read: readFiles, write: writeFiles },
};

/** @param {string[]} names */
export async function read(names) {
  /** @type {Record<string, Table>} */
  const found = {};
  for (const name of names) {
    const table = await kinds[name].read();
    if (Object.keys(table).length > 0) found[name] = table;
  }
  return { origin: location.origin, storage: found };
}

/** @param {Record<string, Table>} storage */
export async function write(storage) {
  for (const [name, table] of Object.entries(storage)) await kinds[name].write(table);
}

/** Replaces all that a tab carries from one page to the next. @param {Table | null} session */
export async function resetTab(session) {
  window.name = "";
  sessionStorage.clear();
  await kinds.session.write(session ?? {});
}

/** Joins the parts that fit, the smallest first. @param {Table[]} parts @returns {Table} */
function smallest(parts) {
  const sized = parts.map((part) => ({ part, size: JSON.stringify(part).length })).sort((a, b) => a.size - b.size);
  let total = 0;
  const fitting = sized.filter(({ size }) => size <= maxPart && (total += size) <= maxKind);
  return Object.assign({}, ...fitting.map(({ part }) => part));
}

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/**
 * @typedef {{name: string, keyPath: string | string[], unique: boolean, multiEntry: boolean}} IndexSchema
 * @typedef {{name: string, keyPath: string | string[] | null, autoIncrement: boolean, indexes: IndexSchema[]}} StoreSchema
 */

// A database's schema is under [NAME], and each record under [NAME, STORE, KEY].
async function readDatabases() {
  /** @type {Table} */
  const schemas = {};
  const parts = [];
  for (const { name = "" } of await indexedDB.databases()) {
    const db = await resultOf(indexedDB.open(name));
    /** @type {StoreSchema[]} */
    const stores = [];
    for (const storeName of db.objectStoreNames) {
      const store = db.transaction(storeName).objectStore(storeName);
      const indexes = [...store.indexNames].map((indexName) => {
        const { keyPath, unique, multiEntry } = store.index(indexName);
        return { name: indexName, keyPath, unique, multiEntry };
      });
      stores.push({ name: storeName, keyPath: store.keyPath, autoIncrement: store.autoIncrement, indexes });
      if ((await resultOf(store.count())) > maxEntries) continue;
      const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
      for (const [i, key] of keys.entries()) {
        try {
          parts.push({
            [JSON.stringify([name, storeName, await encode(key)])]: JSON.stringify(await encode(values[i])),
          });
        } catch {
          // It cannot leave this browser, as a key that is not extractable. Trying the login shows whether that matters.
        }
      }
    }
    schemas[JSON.stringify([name])] = JSON.stringify({ version: db.version, stores });
    db.close();
  }
  return { ...schemas, ...smallest(parts) };
}

/** @param {Table} table */
async function writeDatabases(table) {
  const entries = Object.entries(table).map(([path, value]) => [JSON.parse(path), JSON.parse(value)]);
  for (const name of new Set(entries.map(([path]) => path[0]))) {
    const schema = entries.find(([path]) => path.length === 1 && path[0] === name)?.[1];
    const exists = (await indexedDB.databases()).some((db) => db.name === name);
    if (!exists && !schema) continue;
    const opening = indexedDB.open(name, exists ? undefined : schema.version);
    opening.onupgradeneeded = () => createStores(opening.result, schema.stores);
    const db = await resultOf(opening);
    for (const [[owner, storeName, key], encoded] of entries) {
      if (owner !== name || !db.objectStoreNames.contains(storeName) || key === undefined) continue;
      const [plainKey, value] = [await decode(key), await decode(encoded)];
      const transaction = db.transaction(storeName, "readwrite");
      const store = transaction.objectStore(storeName);
      store.put(value, store.keyPath === null ? plainKey : undefined);
      await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    }
    db.close();
  }
}

/** @param {IDBDatabase} db @param {StoreSchema[]} stores */
function createStores(db, stores) {
  for (const { name, keyPath, autoIncrement, indexes } of stores) {
    const store = db.createObjectStore(name, { keyPath, autoIncrement });
    for (const index of indexes) store.createIndex(index.name, index.keyPath, index);
  }
}

/** @param {ArrayBufferLike} buffer */
function toBase64(buffer) {
  if (buffer.byteLength > maxPart) throw new RangeError("too large");
  return btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer;

/** Gives JSON for what IndexedDB can hold. All but plain values become [TYPE, ...]. @param {any} value @returns {Promise<any>} */
async function encode(value) {
  const each = (/** @type {Iterable<unknown>} */ items) => Promise.all(Array.from(items, encode));
  if (value === undefined) return ["undefined"];
  if (typeof value === "bigint") return ["BigInt", String(value)];
  if (typeof value === "number" && !Number.isFinite(value)) return ["Number", String(value)];
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return ["Array", await each(value)];
  if (value instanceof Date) return ["Date", value.getTime()];
  if (value instanceof Map) return ["Map", await each(value)];
  if (value instanceof Set) return ["Set", await each(value)];
  if (value instanceof ArrayBuffer) return ["ArrayBuffer", toBase64(value)];
  if (ArrayBuffer.isView(value)) {
    const bytes = value.buffer.slice(value.byteOffset, value.byteOffset + value.byteLength);
    return ["View", toBase64(bytes), value.constructor.name];
  }
  if (value instanceof Blob && value.size <= maxPart) return ["Blob", toBase64(await value.arrayBuffer()), value.type];
  if (globalThis.CryptoKey && value instanceof CryptoKey) {
    return [
      "CryptoKey",
      await crypto.subtle.exportKey("jwk", value),
      await encode({ ...value.algorithm }),
      value.usages,
    ];
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) throw new TypeError("it cannot be copied");
  return ["Object", await each(Object.entries(value))];
}

/** @param {any} encoded @returns {Promise<any>} */
async function decode(encoded) {
  if (!Array.isArray(encoded)) return encoded;
  const [type, data, detail, usages] = encoded;
  const items = () => Promise.all(data.map(decode));
  /** @type {Record<string, () => unknown>} */
  const makers = {
    undefined: () => undefined,
    BigInt: () => BigInt(data),
    Number: () => Number(data),
    Array: items,
    Date: () => new Date(data),
    Map: async () => new Map(await items()),
    Set: async () => new Set(await items()),
    ArrayBuffer: () => fromBase64(data),
    View: () => Reflect.construct(Reflect.get(globalThis, detail), [fromBase64(data)]),
    Blob: () => new Blob([fromBase64(data)], { type: detail }),
    CryptoKey: async () => crypto.subtle.importKey("jwk", data, await decode(detail), true, usages),
    Object: async () => Object.fromEntries(await items()),
  };
  return makers[type]();
}

// Only text and JSON are kept: a page or a script from a cache would outlive the site's own.
async function readCaches() {
  const parts = [];
  for (const name of (await globalThis.caches?.keys()) ?? []) {
    const cache = await caches.open(name);
    for (const request of (await cache.keys()).slice(0, maxEntries)) {
      const response = await cache.match(request);
      const type = response?.headers.get("Content-Type") ?? "";
      if (!response?.ok || !/^(text\/plain|application\/json|$)/.test(type)) continue;
      parts.push({ [JSON.stringify([name, request.url, type])]: await response.text() });
    }
  }
  return smallest(parts);
}

/** @param {Table} table */
async function writeCaches(table) {
  for (const [path, text] of Object.entries(table)) {
    const [name, url, type] = JSON.parse(path);
    await (await caches.open(name)).put(url, new Response(text, { headers: { "Content-Type": type } }));
  }
}

// The files of the origin's private file system, by path.
async function readFiles() {
  if (!navigator.storage) return {};
  const parts = [];
  /** @type {[string, any][]} */
  const handles = [["", await navigator.storage.getDirectory()]];
  for (const [path, handle] of handles) {
    if (handle.kind === "directory") {
      for await (const [name, inner] of handle)
        if (handles.length < maxEntries) handles.push([`${path}/${name}`, inner]);
      continue;
    }
    const file = await handle.getFile();
    if (file.size <= maxPart) parts.push({ [path]: toBase64(await file.arrayBuffer()) });
  }
  return smallest(parts);
}

/** @param {Table} table */
async function writeFiles(table) {
  for (const [path, data] of Object.entries(table)) {
    const names = path.split("/").slice(1);
    let folder = await navigator.storage.getDirectory();
    for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
    const file = await folder.getFileHandle(names[names.length - 1], { create: true });
    const writer = await file.createWritable();
    await writer.write(fromBase64(data));
    await writer.close();
  }
}
