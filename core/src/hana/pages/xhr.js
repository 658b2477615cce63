/* exported installXhr */

/**
 * An `XMLHttpRequest` that reaches the plugin's own routes over the Bridge. A synchronous request
 * is left to the WebView, since no Bridge message may wait for the plugin.
 * @param {Routes} routes
 */
function installXhr(routes) {
  const Plain = window.XMLHttpRequest;
  const { UNSENT, OPENED, HEADERS_RECEIVED, LOADING, DONE } = Plain;

  /** One request, from `open` on. */
  class Call {
    readyState = /** @type {number} */ (OPENED);
    isSent = false;
    requestHeaders = new Headers();
    aborter = new AbortController();
    /** @type {Response | undefined} */
    head;
    /** @type {Uint8Array<ArrayBuffer>[]} */
    chunks = [];
    responseText = "";
    /** @type {unknown} */
    parsed = null;

    /**
     * @param {XMLHttpRequest} xhr
     * @param {string} method
     * @param {string | URL} url
     */
    constructor(xhr, method, url) {
      this.xhr = xhr;
      this.target = new Request(url, { method });
    }

    get status() {
      return this.head?.status ?? 0;
    }

    get responseURL() {
      return this.head?.url ?? "";
    }

    get response() {
      return ["", "text"].includes(this.xhr.responseType) ? this.responseText : this.parsed;
    }

    /** @type {(name: string, value: string) => void} */
    setRequestHeader(name, value) {
      this.requestHeaders.append(name, value);
    }

    /** @param {string} name */
    getResponseHeader(name) {
      return this.head?.headers.get(name) ?? null;
    }

    getAllResponseHeaders() {
      return [...(this.head?.headers ?? [])].map((pair) => `${pair.join(": ")}\r\n`).join("");
    }

    /** @param {BodyInit | null} [body] */
    send(body) {
      this.isSent = true;
      const { timeout } = this.xhr;
      const timer = timeout ? setTimeout(() => this.fail("timeout"), timeout) : undefined;
      this.xhr.dispatchEvent(new ProgressEvent("loadstart"));
      this.receive(/^(GET|HEAD)$/.test(this.target.method) ? null : body)
        .catch(() => this.fail("error"))
        .finally(() => clearTimeout(timer));
    }

    abort() {
      if (this.isSent) this.fail("abort");
      if (this.readyState === DONE) this.readyState = UNSENT;
    }

    /** @param {BodyInit | null} [body] */
    async receive(body) {
      const { signal } = this.aborter;
      const request = new Request(this.target, { headers: this.requestHeaders, body, signal });
      const head = await routes.fetch(request);
      signal.throwIfAborted();
      this.head = head;
      if (body)
        for (const type of ["load", "loadend"])
          this.xhr.upload.dispatchEvent(new ProgressEvent(type));
      this.enter(HEADERS_RECEIVED);
      const [reader, decoder] = [head.body?.getReader(), new TextDecoder()];
      let loaded = 0;
      for (let read; reader && !(read = await reader.read()).done;) {
        signal.throwIfAborted();
        this.chunks.push(read.value);
        this.responseText += decoder.decode(read.value, { stream: true });
        this.enter(LOADING);
        this.xhr.dispatchEvent(
          new ProgressEvent("progress", { loaded: (loaded += read.value.length) }),
        );
      }
      this.responseText += decoder.decode();
      const parsed = await this.parse().catch(() => null);
      signal.throwIfAborted();
      this.parsed = parsed;
      this.end("load");
    }

    async parse() {
      const blob = new Blob(this.chunks, { type: this.getResponseHeader("content-type") ?? "" });
      const type = this.xhr.responseType;
      if (type === "json") return JSON.parse(this.responseText);
      if (type === "document")
        return new DOMParser().parseFromString(this.responseText, "text/html");
      return type === "arraybuffer" ? blob.arrayBuffer() : blob;
    }

    /** @param {number} state */
    enter(state) {
      this.readyState = state;
      this.xhr.dispatchEvent(new Event("readystatechange"));
    }

    /** @param {string} how */
    fail(how) {
      if (this.aborter.signal.aborted || this.readyState === DONE) return;
      this.aborter.abort();
      [this.head, this.responseText] = [undefined, ""];
      this.end(how);
    }

    /** @param {string} how */
    end(how) {
      this.enter(DONE);
      for (const type of [how, "loadend"]) this.xhr.dispatchEvent(new ProgressEvent(type));
    }
  }

  /** @type {WeakMap<object, Call>} */
  const calls = new WeakMap();

  class XMLHttpRequest extends Plain {
    /** @type {(method: string, url: string | URL, ...rest: any[]) => void} */
    open(method, url, ...rest) {
      calls.get(this)?.aborter.abort();
      calls.delete(this);
      if (routes.has(url, method) && (rest.length === 0 || rest[0])) {
        calls.set(this, new Call(this, method, url));
      }
      Reflect.apply(super.open, this, [method, url, ...rest]);
    }
  }

  const members = `readyState status responseURL responseText response send abort setRequestHeader
    getResponseHeader getAllResponseHeaders`.split(/\s+/);
  for (const name of members) {
    const { value: method } = Object.getOwnPropertyDescriptor(Plain.prototype, name) ?? {};
    const forwarded = {
      /** @this {object} @param {unknown[]} values */
      value(...values) {
        const call = calls.get(this);
        return Reflect.apply(call ? Reflect.get(call, name) : method, call ?? this, values);
      },
      /** @this {object} */
      get() {
        const call = calls.get(this);
        return call ? Reflect.get(call, name) : Reflect.get(Plain.prototype, name, this);
      },
    };
    const descriptor = method ? { value: forwarded.value, writable: true } : { get: forwarded.get };
    Object.defineProperty(XMLHttpRequest.prototype, name, { ...descriptor, configurable: true });
  }
  window.XMLHttpRequest = XMLHttpRequest;
}
