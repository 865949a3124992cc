// A web site that records what it is asked.
import { once } from "node:events";
import { createServer } from "node:http";

/** A page is HTML, `[headers, body, status]`, or a request handler. `host` is an address of loopback. */
export async function startSite(pages = {}, { host = "127.0.0.1", port = 0 } = {}) {
  const site = { pages, requests: [], connections: 0 };
  const server = createServer((request, response) => {
    site.requests.push(request.url);
    const page = pages[request.url.split("?")[0]] ?? [{}, "Not found", 404];
    if (typeof page === "function") return page(request, response);
    const [headers, body, status = 200] = Array.isArray(page) ? page : [{ "content-type": "text/html" }, page];
    response.writeHead(status, headers).end(body);
  });
  server.on("connection", () => site.connections++);
  await once(server.listen(port, host), "listening");
  site.port = server.address().port;
  site.host = `${host}:${site.port}`;
  site.url = `http://${site.host}`;
  site.close = () => void server.close().closeAllConnections();
  return site;
}

export const redirect = (location) => [{ location }, "", 302];
