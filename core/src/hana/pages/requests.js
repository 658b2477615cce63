/* exported installFetch */

/**
 * @typedef {object} Routes
 * @property {(url: string | URL, method: string) => boolean} has Whether a request goes to them.
 * @property {(request: Request) => Promise<Response>} fetch
 */

/**
 * Takes `fetch` and `sendBeacon` to the plugin's own routes over the Bridge.
 * @param {Channel} channel
 * @param {string[]} prefixes
 * @returns {Routes}
 */
function installFetch(channel, prefixes) {
  const MOST_REDIRECTS = 20;
  const { fetch: plainFetch, Request, Response } = window;
  const plainBeacon = navigator.sendBeacon?.bind(navigator);
  let lastId = Math.floor(Math.random() * 2 ** 48);

  /** @type {Routes["has"]} */
  function has(address, method) {
    const { protocol, host, pathname } = new URL(address, document.baseURI);
    const prefix = prefixes.find((one) => `${pathname}/`.startsWith(`${one}/`));
    const isAsset = /^(GET|HEAD)$/i.test(method) && pathname.startsWith(`${prefix}/assets/`);
    const isOwn = `${protocol}//${host}` === location.origin;
    return isOwn && prefix !== undefined && !isAsset;
  }

  /** @param {ArrayBuffer} buffer */
  function toBase64(buffer) {
    const bytes = new Uint8Array(buffer);
    let text = "";
    for (let start = 0; start < bytes.length; start += 8192) {
      text += String.fromCharCode(...bytes.subarray(start, start + 8192));
    }
    return btoa(text);
  }

  /** @param {string} base64 */
  function toBytes(base64) {
    const text = atob(base64);
    return new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  }

  /** @type {(url: string, method: string, headers: Headers, body: string, signal: AbortSignal) => Promise<Response>} */
  async function exchange(url, method, headers, body, signal) {
    const id = ++lastId;
    const end = () => void channel.later("routeEnd", [id]);
    /** @type {(step: string, ...values: unknown[]) => Promise<any>} */
    const ask = (step, ...values) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        const abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort);
        channel.later(step, [id, ...values]).then(({ value, error }) => {
          signal.removeEventListener("abort", abort);
          // The first word of the abort may have overtaken the request.
          if (signal.aborted) end();
          if (error === undefined) resolve(value);
          else reject(new TypeError(`Failed to fetch: ${error}`));
        });
      });

    signal.addEventListener("abort", end);
    const head = await ask("routeBegin", method, url, [...headers], body);
    /** @type {(controller: ReadableStreamDefaultController, piece: {body: string, isLast: boolean}) => boolean} */
    const pass = (controller, piece) => {
      if (piece.body) controller.enqueue(toBytes(piece.body));
      if (piece.isLast) controller.close();
      if (piece.isLast) signal.removeEventListener("abort", end);
      return Boolean(piece.body || piece.isLast);
    };
    const stream = new ReadableStream({
      start: (controller) => void pass(controller, head),
      async pull(controller) {
        while (!pass(controller, await ask("routeRead")));
      },
      cancel: end,
    });
    const isEmpty = method === "HEAD" || [204, 205, 304].includes(head.status);
    return new Response(isEmpty ? null : stream, head);
  }

  /** @type {Routes["fetch"]} */
  async function fetchRoute(request) {
    const { headers, signal, redirect } = request;
    let { url, method } = request;
    let body = await request.arrayBuffer();
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      // The headers stay behind, since they may hold credentials.
      if (!has(url, method)) {
        return plainFetch(url, { method, signal, body: body.byteLength ? body : null });
      }
      const response = await exchange(url, method, headers, toBase64(body), signal);
      const { status } = response;
      const target = [301, 302, 303, 307, 308].includes(status) && response.headers.get("location");
      if (!target || redirect === "manual") {
        const redirected = { value: hops > 0 };
        return Object.defineProperties(response, { url: { value: url }, redirected });
      }
      response.body?.cancel();
      if (redirect === "error") break;
      url = new URL(target, url).href;
      if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
        [method, body] = ["GET", new ArrayBuffer(0)];
      }
    }
    throw new TypeError("Failed to fetch: the redirect cannot be followed");
  }

  window.fetch = async (input, init) => {
    const [url, method] = input instanceof Request ? [input.url, input.method] : [input, "GET"];
    if (!has(url, init?.method ?? method)) return plainFetch(input, init);
    return fetchRoute(new Request(input, init));
  };
  navigator.sendBeacon = (url, body) => {
    if (!has(url, "POST")) return plainBeacon(url, body);
    fetchRoute(new Request(url, { method: "POST", body })).catch(() => {});
    return true;
  };
  return { has, fetch: fetchRoute };
}
