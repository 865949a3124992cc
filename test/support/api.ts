// A loopback API that records what it is sent, and a hub in front of it.
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { serveHttp } from "./http.ts";
import { startHub } from "./hub.ts";

/** `routes` maps a path to a JSON value or to a `(response, seen)` handler. Any other path answers `{}`. */
export async function startApi(routes = {}) {
  const requests = [];
  const server = await serveHttp(async (request, response) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: await buffer(request) };
    requests.push(seen);
    const route = routes[url.split("?")[0]] ?? {};
    if (typeof route === "function") await route(response, seen);
    else sendJson(response, 200, route);
  });
  onTestFinished(server.close);
  return { ...server, routes, requests, last: () => requests.at(-1) };
}

export function sendJson(response, status, value, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
}

export function specOf(paths, more = {}) {
  return { openapi: "3.0.3", info: { title: "Test", version: "1" }, paths, ...more };
}

/** A hub with one integration, `api`, whose tools are all allowed. `call("a.b", args)` gives the MCP result. */
export async function hubFor(definition, options = {}) {
  const toolkits = { default: { mode: "direct" } };
  const hub = await startHub(
    { integrations: { api: definition }, policies: [{ match: "*", action: "allow" }], toolkits },
    options,
  );
  // A stop would wait for the sockets that the client is still closing.
  onTestFinished(() => hub.stop("SIGKILL"));
  const client = await hub.connect();
  const call = (name, args = {}) => client.callTool({ name: `api_${name.replaceAll(".", "_")}`, arguments: args });
  return Object.assign(hub, { client, call });
}
