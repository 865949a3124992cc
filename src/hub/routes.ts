// The hub over HTTP: each toolkit at its own URL, behind a bearer token that is good for that toolkit alone.
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import { ANSWERED, type App } from "../http/listen.ts";
import { RPC } from "../mcp/rpc-error.ts";
import type { HttpServing } from "../mcp/serving/http.ts";
import { DEFAULT_TOOLKIT } from "./governance.ts";
import type { Hub } from "./hub.ts";
import { baseFor, RESOURCE_METADATA } from "./oauth/resource.ts";
import { addAccessRoutes, offerSetup } from "./oauth/routes.ts";
import { HUB_INFO } from "./service.ts";

type Request = Context<{ Bindings: HttpBindings }>;

const BEARER = /^Bearer +(\S+)$/i;

/** Close what it returns before the listener and the hub: that ends the streams, and lets calls finish. */
export function addHubRoutes(app: App, hub: Hub, publicUrl: string): { close(): Promise<void> } {
  hub.approvals.publicUrl = publicUrl;
  addAccessRoutes(app, hub, publicUrl);
  const setupOffered = offerSetup(hub, publicUrl);
  let serving: Promise<HttpServing> | undefined;

  async function load(): Promise<HttpServing> {
    const { HttpServing } = await import("../mcp/serving/http.ts");
    return new HttpServing({ info: HUB_INFO, runtime: hub.runtime });
  }

  async function serveToolkit(c: Request, toolkit: string): Promise<Response> {
    if (!hub.hasToolkit(toolkit)) {
      return c.json(refusal(`There is no toolkit ${toolkit}. "talaria hub toolkit list" shows those that exist.`), 404);
    }
    const { incoming, outgoing } = c.env;
    const token = BEARER.exec(incoming.headers.authorization ?? "")?.[1];
    const caller = token && (await hub.tokens.verify(token, toolkit));
    if (!caller) return unauthorized(c, toolkit, token !== undefined);
    const access = { caller: caller.id, service: await hub.service(toolkit, caller) };
    await (await (serving ??= load())).handle(incoming, outgoing, access);
    return ANSWERED;
  }

  function unauthorized(c: Request, toolkit: string, hasToken: boolean): Response {
    const base = baseFor(publicUrl, c.req.header("host"));
    const metadata = `resource_metadata="${base}${RESOURCE_METADATA}${c.req.path.replace(/\/$/, "")}"`;
    c.header("www-authenticate", hasToken ? `Bearer error="invalid_token", ${metadata}` : `Bearer ${metadata}`);
    const cause = hasToken
      ? "This token is unknown, expired, revoked or for another toolkit."
      : "A bearer token is needed.";
    return c.json(refusal(`${cause} Log in with OAuth, or run: talaria hub token create --toolkit ${toolkit}`), 401);
  }

  for (const slash of ["", "/"]) {
    app.all(`/mcp${slash}`, (c) => serveToolkit(c, DEFAULT_TOOLKIT));
    app.all(`/mcp/toolkits/:name${slash}`, (c) => serveToolkit(c, c.req.param("name") ?? ""));
  }

  // A revoked token also loses the streams and calls that it has open.
  const stopFollowing = hub.store.changes.on("tokens", async () => {
    if (!serving) return;
    const known = (await serving).callers();
    const live = new Set((await hub.tokens.list()).map(({ caller }) => caller.id));
    for (const caller of known.difference(live)) (await serving).dismiss(caller);
  });

  return {
    async close() {
      stopFollowing();
      await setupOffered;
      await (await serving)?.close();
    },
  };
}

function refusal(message: string): object {
  return { jsonrpc: "2.0", id: null, error: { code: RPC.refused, message } };
}
