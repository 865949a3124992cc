// A scripted model server. It speaks the three wire formats, and refuses what real providers refuse.
import { randomUUID } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { serveHttp } from "../support/http.ts";
import { renderers } from "./model-replies.ts";
import { complaintAbout, readRequest } from "./model-rules.ts";

const FORMATS = { "/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "anthropic" };

/** `extra` may hold `reasoning`, `usage: { input, cached, output }` and `truncated`. A plain string works as a step too. */
export const says = (text, extra = {}) => ({ text, ...extra });

/** One tool call. `args` is an object, or the exact text to send. `extra` is as for `says`, plus `text`. */
export const calls = (name, args = {}, extra = {}) => callsAll([[name, args]], extra);

/** Several calls in one reply, each as `[name, args]`. */
export const callsAll = (list, extra = {}) => ({ calls: list, ...extra });

/** An HTTP error. `error` is its message, or the whole body as an object, or HTML. */
export const failsWith = (status, error = "The request failed", headers = {}) => ({ status, error, headers });

/**
 * A raw stream. An object is sent as an event and a string as it is; a function is awaited, and given the response.
 * `items` may be any iterable, async or not. `end` is `done` (with `[DONE]`), `close`, `reset` or `hang`.
 */
export const streams = (items, end = "done") => ({ items, end });

/** A chat completion chunk, for `streams`. */
export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

/** A step that waits for `release()`, after `afterEvents` events if given. `reached` resolves once it is waiting. */
export function held(step, { afterEvents } = {}) {
  const [arrival, gate] = [Promise.withResolvers(), Promise.withResolvers()];
  const wait = () => (arrival.resolve(), gate.promise);
  return { step, afterEvents, wait, reached: arrival.promise, release: gate.resolve };
}

/**
 * `script` is a list of steps, used in order, or a function from the request to a step. A step may be such a function.
 * A request has `model`, `format`, `headers`, `body` as sent, `tools` and `messages` in one shape for all formats, `last`
 * (the last message), `text` (its content) and `isAborted`. A refused request takes no step, and goes to `refusals`.
 * `pages` adds routes by path: a JSON value, or a function of the raw request and body.
 */
export async function startModel(
  script = [],
  { name = "fake-model", gemini = false, apiKey, pages = {}, port, record = true } = {},
) {
  const model = { steps: Array.isArray(script) ? [...script] : [], requests: [], refusals: [] };
  const signatures = new Set();
  const routes = { "/v1/models": { data: [{ id: name, object: "model", context_length: 128_000 }] }, ...pages };

  async function handle(incoming, response) {
    const bytes = await buffer(incoming);
    const { headers, url } = incoming;
    if (apiKey && headers.authorization !== `Bearer ${apiKey}` && headers["x-api-key"] !== apiKey) {
      return sendJson(response, 401, { error: "Invalid API key" });
    }
    const page = routes[url];
    if (page) return sendJson(response, 200, typeof page === "function" ? await page(incoming, bytes) : page);
    const format = FORMATS[url];
    if (!format) return sendJson(response, 404, { error: { message: "Not found" } });

    const raw = bytes.toString();
    const body = JSON.parse(raw);
    const { tools, messages } = readRequest(format, body);
    const last = messages.at(-1);
    const request = { model: body.model, format, headers, raw, body, tools, messages, last, text: last?.content };
    const complaint = complaintAbout({ ...request, signatures }, { gemini });
    if (complaint) {
      model.refusals.push(complaint);
      return await play(failsWith(400, complaint), request, response);
    }
    if (record) model.requests.push(request);
    response.on("close", () => (request.isAborted = !response.writableEnded));
    const step = Array.isArray(script) ? model.steps.shift() : script;
    await play(step ?? failsWith(400, "The script has no more steps"), request, response);
  }

  async function play(step, request, response, pause) {
    if (typeof step === "function") return await play(await step(request), request, response, pause);
    if (step.wait) {
      if (step.afterEvents === undefined) await step.wait();
      return await play(step.step, request, response, step);
    }
    if (step.status) {
      const { status, error, headers } = step;
      if (typeof error === "string" && error.startsWith("<")) return response.writeHead(status, headers).end(error);
      return sendJson(response, status, typeof error === "string" ? { error: { message: error } } : error, headers);
    }
    if (step.items) return await sendStream(response, step.items, step.end);
    const rendered = renderers[request.format](
      complete(typeof step === "string" ? says(step) : step, request),
      request,
    );
    if (!request.body.stream) return sendJson(response, 200, rendered.whole);
    const { events } = rendered;
    await sendStream(
      response,
      pause?.afterEvents ? events.toSpliced(pause.afterEvents, 0, pause.wait) : events,
      "close",
    );
  }

  /** Gemini signs the first call of a reply. */
  function complete(reply, request) {
    const made = (reply.calls ?? []).map(([tool, args = {}], index) => ({
      id: `call_${randomUUID().slice(0, 8)}`,
      name: tool,
      json: typeof args === "string" ? args : JSON.stringify(args),
      signature: gemini && index === 0 ? btoa(randomUUID()) : undefined,
    }));
    if (made[0]?.signature) signatures.add(made[0].signature);
    const usage = { input: Math.ceil(request.raw.length / 4), cached: 0, output: 10, ...reply.usage };
    return { ...reply, calls: made, usage };
  }

  const http = await serveHttp(
    (incoming, response) => {
      handle(incoming, response).catch((error) => {
        if (response.headersSent) response.destroy();
        else sendJson(response, 400, { error: { message: `The fake model failed: ${error.stack}` } });
      });
    },
    { port },
  );
  const url = `${http.url}/v1`;
  return Object.assign(model, {
    url,
    server: http.server,
    close: http.close,
    /** For `model:` in config.yaml, or for an item of `fallback_providers`. */
    config: { provider: "custom", model: name, base_url: url, api_key: apiKey ?? "not-needed" },
  });
}

function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

async function sendStream(response, items, end) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for await (const item of items) {
    if (response.destroyed) return;
    if (typeof item === "function") {
      response.flushHeaders();
      await item(response);
    } else if (typeof item === "string" || item instanceof Uint8Array) response.write(item);
    else response.write(`${item.type ? `event: ${item.type}\n` : ""}data: ${JSON.stringify(item)}\n\n`);
  }
  if (end === "hang") response.flushHeaders();
  else if (end === "reset") response.write("", () => response.destroy());
  else response.end(end === "done" ? "data: [DONE]\n\n" : undefined);
}
