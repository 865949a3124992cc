import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import { codeOf, explain, TalariaError } from "../runtime/errors.ts";
import type { Log } from "../runtime/log.ts";
import { within } from "../runtime/time.ts";
import { isLoopback } from "./loopback.ts";

/** Routes. `c.env.incoming` and `c.env.outgoing` are Node's own request and response. */
export type App = Hono<{ Bindings: HttpBindings }>;

/**
 * What a route returns once it has written `outgoing` itself. It must be made before Hono replaces the global `Response`:
 * one that is imported later has Hono answer a second time, which resets the connection.
 */
export const ANSWERED: Response = RESPONSE_ALREADY_SENT;

export interface ListenOptions {
  host: string;
  /** 0 picks a free port. */
  port: number;
  /** The address under which a reverse proxy publishes us. */
  publicUrl?: string;
}

export interface Listener {
  /** Where the socket is bound. */
  url: string;
  /** The base of every link that we hand out, without a final slash. */
  publicUrl: string;
  /** Add the routes, then call `serve`. Requests that come before wait for it. */
  app: App;
  serve(): void;
  close(): Promise<void>;
}

const DRAIN_MS = 2000;

/** Binds a port that answers `/healthz`, and refuses requests made for another site. */
export async function listen(options: ListenOptions, log: Log): Promise<Listener> {
  const app: App = new Hono();
  const { promise: routed, resolve: serve } = Promise.withResolvers<void>();
  const handle = getRequestListener(app.fetch);
  const server = process.getBuiltinModule("node:http").createServer((request, response) => {
    const refusal = foreignSite(request.headers.host, request.headers.origin, options);
    if (refusal) response.writeHead(403, { "content-type": "text/plain" }).end(refusal);
    else void routed.then(() => handle(request, response));
  });
  // Longer than the idle time of common clients and proxies, so that they close first.
  server.keepAliveTimeout = 75_000;

  await once(server.listen(options.port, options.host), "listening").catch((cause: unknown) => {
    const reason = codeOf(cause) === "EADDRINUSE" ? "another program is using it." : explain(cause);
    throw new TalariaError("cannot_listen", `Cannot listen on ${options.host} port ${options.port}: ${reason}`, {
      hint: "Choose another with --port or --host.",
    });
  });
  const { address, family, port } = server.address() as AddressInfo;
  const url = `http://${family === "IPv6" ? `[${address}]` : address}:${port}`;

  app.get("/healthz", (c) => c.json({ status: "ok" }));
  app.notFound((c) => c.text("Talaria is running, but has no page here. Talk to it with: talaria chat\n", 404));
  app.onError((error, c) => {
    log.error({ path: c.req.path, error }, "A request failed.");
    return c.json({ error: "The request failed. The server's log has the cause." }, 500);
  });

  return {
    url,
    publicUrl: (options.publicUrl ?? url.replace(/0\.0\.0\.0|\[::\]/, "127.0.0.1")).replace(/\/+$/, ""),
    app,
    serve,
    async close() {
      // `close` ends only the connections that are idle now, and not those whose last request ends later.
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      await within(DRAIN_MS, once(server.close(), "close"));
      clearInterval(sweep);
      server.closeAllConnections();
    },
  };
}

/**
 * Stops DNS rebinding and cross-site requests. On loopback, Host must be a loopback name or the public one. On another
 * address any Host passes, as containers reach us under names that we cannot know, and credentials remain the guard.
 */
function foreignSite(host: string | undefined, origin: string | undefined, options: ListenOptions): string | undefined {
  const hostname = host?.replace(/:\d+$/, "").toLowerCase() ?? "";
  const published = options.publicUrl === undefined ? undefined : new URL(options.publicUrl);
  if (isLoopback(options.host) && !isLoopback(hostname) && hostname !== published?.hostname) {
    return "This host name is not ours. Behind a proxy, start Talaria with --public-url.";
  }
  if (origin !== undefined && origin !== published?.origin && URL.parse(origin)?.host !== host) {
    return "Requests from other web sites are refused.";
  }
  return undefined;
}
