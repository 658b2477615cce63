// The globals of Node and the web. Each is compiled when a plugin first reads it.

import { builtIn, driver } from "./host.js";

const GLOBALS = {
  "intl/index.js": ["Intl"],
  "node/buffer.js": ["Buffer"],
  "node/process.js": ["process"],
  "node/timers.js": [
    "clearImmediate",
    "clearInterval",
    "clearTimeout",
    "setImmediate",
    "setInterval",
    "setTimeout",
  ],
  "web/abort.js": ["AbortController", "AbortSignal"],
  "web/blob.js": ["Blob", "File"],
  "web/clone.js": ["structuredClone"],
  "web/crypto.js": ["crypto"],
  "web/encoding.js": ["TextDecoder", "TextEncoder"],
  "web/events.js": ["CustomEvent", "Event", "EventTarget"],
  "web/fetch.js": ["fetch"],
  "web/form-data.js": ["FormData"],
  "web/headers.js": ["Headers"],
  "web/messages.js": ["Request", "Response"],
  "web/readable.js": ["ReadableStream", "ReadableStreamDefaultReader"],
  "web/transform.js": ["TextDecoderStream", "TextEncoderStream", "TransformStream"],
  "web/url.js": ["URL", "URLSearchParams"],
  "web/writable.js": ["WritableStream", "WritableStreamDefaultWriter"],
};

/** QuickJS has these, but they ignore their arguments. @type {[object, string, string][]} */
const LOCALE_METHODS = [
  [Date.prototype, "toLocaleDateString", "intl/dates.js"],
  [Date.prototype, "toLocaleString", "intl/dates.js"],
  [Date.prototype, "toLocaleTimeString", "intl/dates.js"],
  [Number.prototype, "toLocaleString", "intl/numbers.js"],
  [String.prototype, "localeCompare", "intl/collator.js"],
];

export default function () {
  for (const [prototype, name, path] of LOCALE_METHODS) {
    Object(prototype)[name] = function (/** @type {unknown[]} */ ...given) {
      return builtIn(path)[name](this, ...given);
    };
  }
  for (const [path, names] of Object.entries(GLOBALS)) {
    for (const name of names) {
      const set = (/** @type {unknown} */ value) => driver.defineGlobals({ [name]: value });
      const get = () => {
        set(builtIn(path)[name]);
        return builtIn(path)[name];
      };
      Object.defineProperty(globalThis, name, { get, set, configurable: true });
    }
  }
  driver.defineGlobals({ global: globalThis });
}
