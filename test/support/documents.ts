// The documents server, once its first run has ended.
import { startServer } from "./servers.ts";

export async function startDocuments(settings, options) {
  const server = await startServer("documents", settings, options);
  return Object.assign(server, {
    first: await server.call("refresh", { wait: 50 }),
    /** The paths of what a search finds, the best first. */
    paths: async (query, more) => (await server.call("search", { query, ...more })).results.map(({ path }) => path),
  });
}
