// Publishes a service with room for two sessions that expire soon. GET /listeners tells how many are alive.
import { HttpServing } from "../../src/mcp/serving/http.ts";
import { createLog } from "../../src/runtime/log.ts";
import { Secrets } from "../../src/runtime/secrets.ts";
import { serveHttp } from "../support/http.ts";

const secrets = new Secrets();
const publisher = { info: { name: "short", version: "1" }, runtime: { secrets, log: createLog(secrets, "warn") } };
const serving = new HttpServing(publisher, { idleMs: Number(process.argv[2]), perCaller: 2 });
const listeners = new Set();
const service = {
  capabilities: () => ({ tools: { listChanged: true } }),
  tools: () => [],
  onNotification: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
};

const { url } = await serveHttp((request, response) => {
  if (request.url === "/listeners") response.end(String(listeners.size));
  else void serving.handle(request, response, { caller: request.headers.authorization, service });
});
console.log(`It is ready at ${url}`);
