// How people and clients get into the hub. Nothing but this file is loaded until one of its paths is asked for.
import type { HttpBindings } from "@hono/node-server";
import { Hono, type Handler } from "hono";
import { Owner } from "../../auth/owner.ts";
import type { OwnerTables } from "../../auth/tables.ts";
import type { App } from "../../http/listen.ts";
import type { Hub } from "../hub.ts";
import { baseFor, RESOURCE_METADATA, SCOPE, toolkitAt } from "./resource.ts";

const PAGES = ["/setup", "/login", "/logout", "/approvals/*"];
const OAUTH = ["/oauth/*", "/.well-known/oauth-authorization-server/*", "/.well-known/openid-configuration/*"];

export function ownerOf({ store, runtime }: Hub): Owner {
  return new Owner(store.db.withTables<OwnerTables>().$pickTables<keyof OwnerTables>(), runtime.now);
}

/** Adds OAuth and the owner's pages. */
export function addAccessRoutes(app: App, hub: Hub, publicUrl: string): void {
  const site = { owner: ownerOf(hub), publicUrl, now: hub.runtime.now };

  app.get(`${RESOURCE_METADATA}/*`, (c) => {
    const path = c.req.path.slice(RESOURCE_METADATA.length);
    if (!hub.hasToolkit(toolkitAt(path) ?? "")) return c.notFound();
    return c.json({
      resource: baseFor(publicUrl, c.req.header("host")) + path,
      authorization_servers: [publicUrl],
      scopes_supported: [SCOPE],
      bearer_methods_supported: ["header"],
    });
  });

  const pages = onFirstUse(async (part) => (await import("./pages.ts")).addPages(part, hub, site));
  const oauth = onFirstUse(async (part) => (await import("./server.ts")).addAuthorizationServer(part, hub, site));
  for (const path of PAGES) app.all(path, pages);
  for (const path of OAUTH) app.all(path, oauth);
}

/** While the owner has no password, prints the link that sets one. */
export async function offerSetup(hub: Hub, publicUrl: string): Promise<void> {
  const { log } = hub.runtime;
  try {
    const token = await ownerOf(hub).beginSetup();
    if (token) log.info(`Set the owner's password at ${publicUrl}/setup?token=${token} or with: talaria hub password`);
  } catch (error) {
    log.error({ error }, "The link that sets the owner's password could not be made.");
  }
}

function onFirstUse(addRoutes: (part: App) => Promise<void>): Handler<{ Bindings: HttpBindings }> {
  let loaded: Promise<App> | undefined;

  async function load(): Promise<App> {
    const part: App = new Hono();
    // The outer app logs it.
    part.onError((error) => Promise.reject(error));
    await addRoutes(part);
    return part;
  }

  return async (c) => await (await (loaded ??= load())).fetch(c.req.raw, c.env);
}
