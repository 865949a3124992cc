import { once } from "node:events";
import { createServer } from "node:http";

/** Serves a request handler on a free loopback port. It has no tie to the test runner, so benchmarks can use it too. */
export async function serveHttp(handler, { port = 0, server = createServer(handler) } = {}) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    server,
    port: server.address().port,
    url: `http://127.0.0.1:${server.address().port}`,
    close: async () => {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** A port that nothing listens on. */
export async function freePort() {
  const { port, close } = await serveHttp(() => {});
  await close();
  return port;
}
