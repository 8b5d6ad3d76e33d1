// Puts Playwright under a heed fleet's limits and judgement. It needs Node 18 and nothing else.
//
//   const heed = new Heed();                      // reads HEED_SERVER and HEED_TOKEN
//   await page.route("**/api/**", heed.route);    // these background requests take turns too
//   await heed.goto(page, "https://shop.example.com/");

import { setTimeout as sleep } from "node:timers/promises";

const JUDGED = 1 << 20; // bytes of a body
const BODY_WAIT = 5_000;
const LONGEST_POLL = 20_000;

// Playwright's errors differ only in their text: Chromium's names, or Node's for route.fetch.
const ERRORS = [
  [/ERR_NAME_NOT_RESOLVED|ENOTFOUND/, "dns_failed"],
  [/ERR_CONNECTION_REFUSED|ERR_CONNECTION_TIMED_OUT|ERR_ADDRESS_UNREACHABLE|ECONNREFUSED/, "connect_failed"],
  [/ERR_CONNECTION_RESET|ERR_CONNECTION_CLOSED|ERR_EMPTY_RESPONSE|ECONNRESET|socket hang up/, "connection_reset"],
  [/ERR_CERT_/, "bad_certificate"],
  [/ERR_SSL_/, "tls_failed"],
  [/ERR_PROXY_|ERR_TUNNEL_/, "proxy_failed"],
  [/ERR_INTERNET_DISCONNECTED/, "no_network"],
  [/ERR_ABORTED|ERR_UNSAFE_PORT|has been closed|disposed|Download is starting/, "cancelled"],
  [/ERR_TIMED_OUT|Timeout \d+ms exceeded/, "timeout"],
];

/** Why a request came to nothing: heed's `class` and `code`, and `retryAt`, a Date, if one was named. */
export class HeedError extends Error {
  constructor(answer, cause) {
    super(`${answer.code}: ${answer.reason ?? answer.message}`, { cause });
    this.name = "HeedError";
    this.class = answer.class;
    this.code = answer.code;
    if (answer.retry_after_ms) this.retryAt = new Date(Date.now() + answer.retry_after_ms);
  }
}

export class Heed {
  #url;
  #headers = { "Content-Type": "application/json" };
  #patience;
  #reached = false; // a scheduler that has answered before is taken to be restarting

  /** `patience` bounds each wait, in milliseconds. */
  constructor({ server = process.env.HEED_SERVER, token = process.env.HEED_TOKEN, patience = 900_000 } = {}) {
    if (!server) throw new Error("set HEED_SERVER to a scheduler's URL, such as http://localhost:8080");
    this.#url = (server.includes("://") ? server : `http://${server}`).replace(/\/+$/, "") + "/v1/permits";
    if (token) this.#headers.Authorization = `Bearer ${token.trim().split(/[\s,]+/)[0]}`;
    this.#patience = patience;
  }

  /** page.goto, in its turn and with retries. The page and its redirects take one turn together. */
  async goto(page, url, { waitUntil = "load", ...options } = {}) {
    // The slot is given back before the page loads, since its routed requests may need that slot.
    const answer = await this.#fetch({ url }, async (timeout) => {
      let response;
      const note = (r) => {
        if (r.request().isNavigationRequest() && r.frame() === page.mainFrame()) response = r;
      };
      page.on("response", note);
      try {
        return await page.goto(url, { timeout, ...options, waitUntil: "commit" });
      } catch (error) {
        // Chromium shows a page of its own for an error status with no body, such as a bare 429.
        if (!response || !error.message.includes("ERR_HTTP_RESPONSE_CODE_FAILURE")) throw error;
        await page.waitForURL("chrome-error://**", { timeout: 1000 }).catch(() => {});
        return response;
      } finally {
        page.off("response", note);
      }
    });
    if (waitUntil !== "commit") await page.waitForLoadState(waitUntil, { timeout: options.timeout });
    return answer;
  }

  /** A handler for page.route. It must not match what is given to goto, which would take two slots. */
  route = async (route) => {
    const request = route.request();
    const headers = request.headers();
    const described = {
      url: request.url(),
      method: request.method(),
      idempotent: "idempotency-key" in headers,
      conditional: "if-none-match" in headers || "if-modified-since" in headers,
    };
    try {
      await route.fulfill({ response: await this.#fetch(described, (timeout) => route.fetch({ timeout })) });
    } catch (error) {
      console.warn(`heed: ${error.message.split("\n")[0]}`);
      await route.abort().catch(() => {}); // the page may have closed
    }
  };

  async #fetch(described, send) {
    const request = { ...described, url: bare(described.url) };
    for (;;) {
      const grant = await this.#turn(request);
      const sent = performance.now();
      let response, failure, facts;
      try {
        response = await send(grant.timeout_ms);
        facts = response ? await describe(response) : { error: "cancelled" }; // only the fragment changed
      } catch (error) {
        failure = error;
        facts = { error: ERRORS.find(([text]) => text.test(error.message))?.[1] ?? "transport_error" };
      }
      const [status, ruling] = await this.#call(`/${grant.id}`, { request, duration_ms: performance.now() - sent, ...facts });
      if (status !== 200) throw new HeedError(ruling, failure);
      // A status such as 404 or 401 speaks for itself.
      const plain = facts.status >= 300 && ["permanent", "auth"].includes(ruling.class);
      if (ruling.decision === "accept" || plain || response === null) return response;
      if (ruling.decision !== "retry" || ruling.retry_after_ms > this.#patience) throw new HeedError(ruling, failure);
      request.progress = ruling.progress;
      await sleep(ruling.retry_after_ms);
    }
  }

  async #turn(request) {
    const limit = Date.now() + this.#patience;
    for (;;) {
      const wait_ms = Math.max(0, Math.min(LONGEST_POLL, limit - Date.now()));
      const [status, answer] = await this.#call("", { request, wait_ms });
      if (status === 201) return answer;
      if (status !== 429 || Date.now() + answer.retry_after_ms > limit) throw new HeedError(answer);
      await sleep(Math.min(answer.retry_after_ms, LONGEST_POLL));
    }
  }

  /** Returns the scheduler's status and answer. With no scheduler, the status is 503. */
  async #call(path, message) {
    const limit = Date.now() + this.#patience;
    const init = { method: "POST", headers: this.#headers, body: JSON.stringify(message) };
    for (;;) {
      let result;
      try {
        const response = await fetch(this.#url + path, { ...init, signal: AbortSignal.timeout(60_000) });
        result = [response.status, await response.json()];
        this.#reached = true;
      } catch (error) {
        result = [503, { code: "no_scheduler", message: `no answer from ${this.#url}: ${(error.cause ?? error).message}` }];
      }
      if (result[0] < 500 || !this.#reached || Date.now() > limit) return result;
      await sleep(250);
    }
  }
}

function bare(address) {
  return Object.assign(new URL(address), { username: "", password: "", hash: "" }).href;
}

async function describe(response) {
  const headers = {};
  for (const { name, value } of await response.headersArray()) {
    // Playwright has undone the encoding already.
    if (!/^(set-cookie|content-encoding)$/i.test(name)) (headers[name] ??= []).push(value);
  }
  // The browser does not keep every body, and a page's script can hold one up.
  const body = await Promise.race([response.body().catch(() => null), sleep(BODY_WAIT, null, { ref: false })]);
  const timing = response.request?.().timing();
  return {
    status: response.status(),
    headers,
    body: body?.subarray(0, JUDGED).toString("base64"),
    partial: !body || body.length > JUDGED,
    bytes: body?.length,
    final_url: bare(response.url()),
    latency_ms: timing && Math.max(0, timing.responseStart - timing.requestStart),
  };
}
