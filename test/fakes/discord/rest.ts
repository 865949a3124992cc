// The front of the REST API: credentials, rate limits, injected faults, and the record of requests.
import { demand, readBody } from "./forms.ts";
import { Refusal } from "./world.ts";

const GLOBAL = { limit: 50, ms: 1000 };
const BAN = { limit: 10_000, ms: 10 * 60_000 };

export class Rest {
  /** `{ method, path, query, body, files, at, status }`, in order of arrival. */
  requests = [];
  faults = [];
  #windows = new Map();
  #routes;
  #world;
  #options;

  constructor(world, routes, options) {
    this.#world = world;
    this.#options = options;
    this.#routes = Object.entries(routes).map(([name, handle]) => ({
      name,
      handle,
      pattern: new RegExp(`^${name.replaceAll("*", "([^/]+)")}$`),
    }));
  }

  async serve(incoming, response) {
    const url = new URL(incoming.url, this.#world.url);
    if (url.pathname.startsWith("/attachments/")) return this.#download(incoming, url, response);
    const sent = await readBody(incoming).catch(() => undefined);
    if (!sent) return response.destroy();
    const path = decodeURIComponent(url.pathname).replace(/^\/api\/v10/, "");
    const request = { method: incoming.method, path, query: Object.fromEntries(url.searchParams), at: Date.now() };
    this.requests.push(Object.assign(request, sent));

    const fault = this.#takeFault(request);
    await fault.before?.(request);
    if (fault.cut === "before") return response.destroy();
    const { status, headers, body } = fault.status ? injected(fault) : this.#answer(request, incoming.headers);
    request.status = status;
    if ([401, 403, 429].includes(status) && this.#count("invalid", BAN).used > BAN.limit) {
      this.#world.violations.push("over 10,000 invalid requests, so the address is banned");
    }
    const text = typeof body === "string" ? body : JSON.stringify(body);
    await fault.after?.(request);
    if (fault.cut === "after") return response.destroy();
    response.writeHead(status, { ...(text && { "content-type": "application/json" }), ...headers }).end(text);
  }

  #download(incoming, url, response) {
    this.requests.push({ method: "GET", path: url.pathname, at: Date.now() });
    if (incoming.headers.authorization) this.#world.violations.push("the token was sent to the file server");
    const file = this.#world.files.get(url.pathname.split("/")[2]);
    if (!file?.bytes || url.searchParams.get("hm") !== "signed") response.writeHead(404).end();
    else if (!file.hang) response.end(file.bytes);
  }

  #takeFault(request) {
    const matches = ({ match }) =>
      match instanceof RegExp ? match.test(`${request.method} ${request.path}`) : match(request);
    const fault = this.faults.find((item) => item.times > 0 && matches(item));
    if (!fault || fault.skip-- > 0) return {};
    fault.times--;
    return fault;
  }

  #answer(request, { authorization, "user-agent": agent }) {
    const line = `${request.method} ${request.path}`;
    const headers = {};
    try {
      const route = this.#routes.find(({ pattern }) => pattern.test(line));
      demand(route, "no such route");
      demand(/^DiscordBot \(\S+, \S+\)/.test(agent), "the User-Agent is not a bot's");
      const parts = line.match(route.pattern).slice(1);
      if (!/^\/(interactions|webhooks)\//.test(request.path)) {
        if (authorization !== `Bot ${this.#options.token}`) throw new Refusal(401, 0, "401: Unauthorized");
        const limited = this.#options.bucket && this.#limit(route.name, parts[0], headers);
        if (limited) return limited;
      }
      if (request.tooLarge) throw new Refusal(413, 40005, "Request entity too large");
      this.#options.specCheck?.(request);
      const body = route.handle(request, ...parts);
      return { status: body === undefined ? 204 : 200, headers, body };
    } catch (error) {
      if (error.violation || !(error instanceof Refusal)) this.#world.violations.push(`${line}: ${error.message}`);
      return { status: error.status ?? 500, headers, body: { code: error.code, message: error.message } };
    }
  }

  /** Fills in the bucket's headers, and returns a 429 if the request is over a limit. */
  #limit(route, major, headers) {
    const overall = this.#count("global", GLOBAL);
    if (overall.used > GLOBAL.limit) return tooMany(overall.left, { "x-ratelimit-global": "true" }, true);
    const { limit } = this.#options.bucket;
    const { used, left } = this.#count(`${route} ${major}`, this.#options.bucket);
    Object.assign(headers, {
      "x-ratelimit-bucket": Buffer.from(route).toString("hex"),
      "x-ratelimit-limit": limit,
      "x-ratelimit-remaining": Math.max(0, limit - used),
      "x-ratelimit-reset-after": left,
    });
    return used > limit ? tooMany(left, headers, false) : undefined;
  }

  #count(key, { ms }) {
    const now = Date.now();
    if (!(this.#windows.get(key)?.endsAt > now)) this.#windows.set(key, { endsAt: now + ms, used: 0 });
    const window = this.#windows.get(key);
    return { used: ++window.used, left: (window.endsAt - now) / 1000 };
  }
}

function tooMany(seconds, headers, global) {
  return {
    status: 429,
    headers: { ...headers, "retry-after": Math.ceil(seconds), "x-ratelimit-scope": global ? "global" : "user" },
    body: { message: "You are being rate limited.", retry_after: seconds, global },
  };
}

function injected({ status, headers = {}, body = { code: 0, message: "Injected fault" } }) {
  return { status, body, headers: { ...(typeof body === "string" && { "content-type": "text/html" }), ...headers } };
}
