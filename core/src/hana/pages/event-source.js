/* exported installEventSource */

/**
 * An `EventSource` that reads the plugin's own routes over the Bridge.
 * @param {Routes} routes
 */
function installEventSource(routes) {
  const Plain = window.EventSource;
  const { CONNECTING, OPEN, CLOSED } = Plain;

  class RouteSource extends EventTarget {
    readyState = /** @type {number} */ (CONNECTING);
    withCredentials = false;
    #aborter = new AbortController();
    #lastEventId = "";
    #retryMs = 3000;

    /** @param {string | URL} url */
    constructor(url) {
      super();
      this.url = new URL(url, document.baseURI).href;
      for (const type of ["open", "message", "error"]) {
        const source = /** @type {Record<string, any>} */ (this);
        source[`on${type}`] = null;
        this.addEventListener(type, (event) => source[`on${type}`]?.(event));
      }
      this.#connect();
    }

    close() {
      this.readyState = CLOSED;
      this.#aborter.abort();
    }

    /** @type {(state: number, event: Event) => void} */
    #announce(state, event) {
      if (this.readyState === CLOSED) return;
      this.readyState = state;
      this.dispatchEvent(event);
    }

    async #connect() {
      while (this.readyState !== CLOSED) {
        // A lost connection is tried again, and a wrong answer is not.
        const mayRetry = await this.#listen().catch(() => true);
        this.#announce(mayRetry ? CONNECTING : CLOSED, new Event("error"));
        await new Promise((resume) => setTimeout(resume, this.#retryMs));
      }
      this.close();
    }

    async #listen() {
      const headers = new Headers({ accept: "text/event-stream" });
      const idBytes = new TextEncoder().encode(this.#lastEventId);
      if (idBytes.length) headers.set("last-event-id", String.fromCharCode(...idBytes));
      const request = new Request(this.url, { headers, signal: this.#aborter.signal });
      const { status, body, headers: given } = await routes.fetch(request);
      const isStream = /^text\/event-stream/i.test(given.get("content-type") ?? "");
      if (status !== 200 || !isStream || !body) return false;
      this.#announce(OPEN, new Event("open"));
      let [type, data, id] = ["", "", this.#lastEventId];
      for await (const line of linesOf(body)) {
        const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line) ?? [];
        if (field === "event") type = value;
        if (field === "data") data += `${value}\n`;
        if (field === "id" && !value.includes("\0")) id = value;
        if (field === "retry" && /^\d+$/.test(value)) this.#retryMs = Number(value);
        if (line) continue;
        this.#lastEventId = id;
        const message = { data: data.slice(0, -1), lastEventId: id, origin: location.origin };
        if (data) this.#announce(OPEN, new MessageEvent(type || "message", message));
        type = data = "";
      }
      return true;
    }
  }

  /** @param {ReadableStream<Uint8Array>} body */
  async function* linesOf(body) {
    const [reader, decoder] = [body.getReader(), new TextDecoder()];
    let [unfinished, endedInReturn] = ["", false];
    for (let read; !(read = await reader.read()).done;) {
      const text = decoder.decode(read.value, { stream: true });
      const lines = (endedInReturn ? text.replace(/^\n/, "") : text).split(/\r\n|\r|\n/);
      endedInReturn = text.endsWith("\r");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      yield* lines;
    }
  }

  Object.assign(RouteSource.prototype, { CONNECTING, OPEN, CLOSED });
  window.EventSource = new Proxy(Plain, {
    construct: (_, [url, options]) =>
      routes.has(url, "GET") ? new RouteSource(url) : new Plain(url, options),
  });
}
