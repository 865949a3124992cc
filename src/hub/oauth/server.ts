import { linkTo, requireOwner, smallForm, type Site } from "../../auth/session.ts";
import { Throttle } from "../../auth/throttle.ts";
import { ANSWERED, type App } from "../../http/listen.ts";
import { isLoopback } from "../../http/loopback.ts";
import type { Hub } from "../hub.ts";
import { consentPage } from "./consent-page.ts";
import { createProvider, ROUTES } from "./provider.ts";
import { SCOPE } from "./resource.ts";

/** Registrations and new logins, each of which lets a stranger write a row. */
const STRANGERS = { each: 60, all: 120, windowMs: 60_000 };

/** Adds the authorization server's routes. */
export function addAuthorizationServer(app: App, hub: Hub, site: Site): void {
  const provider = createProvider(hub, site);
  const handle = provider.callback();
  const published = new URL(site.publicUrl);
  const strangers = new Throttle(STRANGERS, site.now);

  let hasWarned = false;

  function warnOfOtherAddress(host: string): void {
    if (hasWarned || isLoopback(host) || !isLoopback(published.hostname)) return;
    hasWarned = true;
    hub.runtime.log.warn({ host }, "A client came to log in under another address. That needs --public-url.");
  }

  // The provider builds its addresses from the request. They must come from the public URL, whatever a proxy sends.
  app.use(async ({ env: { incoming } }, next) => {
    incoming.headers["x-forwarded-host"] = published.host;
    incoming.headers["x-forwarded-proto"] = published.protocol.slice(0, -1);
    Object.assign(incoming, { baseUrl: linkTo(site, "") });
    await next();
  });

  app.on(["GET", "POST"], "/oauth/consent/:uid", smallForm, requireOwner(site), (c) =>
    consentPage(c, hub, site, provider),
  );

  app.all("*", async (c) => {
    const { incoming, outgoing } = c.env;
    const url = new URL(c.req.url);
    if (!isProviderPath(url.pathname)) return c.notFound();
    warnOfOtherAddress(url.hostname);
    const isNew = url.pathname === ROUTES.authorization || url.pathname === ROUTES.registration;
    const wait = isNew ? strangers.take(incoming.socket.remoteAddress ?? "") : 0;
    if (wait > 0) {
      const refusal = {
        error: "temporarily_unavailable",
        error_description: `Too many logins. Try again in ${wait} seconds.`,
      };
      return c.json(refusal, 429, { "retry-after": String(wait) });
    }
    // The toolkit decides what a token may do. There is one scope, whichever a client asks for.
    if (url.pathname === ROUTES.authorization) {
      url.searchParams.set("scope", SCOPE);
      url.searchParams.delete("nonce");
    }
    incoming.url = url.pathname.startsWith("/.well-known/")
      ? "/.well-known/oauth-authorization-server"
      : url.pathname + url.search;
    await handle(incoming, outgoing);
    return ANSWERED;
  });
}

/** Exact paths only: the provider's own router would take other spellings, which the limit above does not see. */
function isProviderPath(path: string): boolean {
  return (
    Object.values(ROUTES).includes(path) ||
    /^\/oauth\/authorize\/[\w-]+$/.test(path) ||
    path.startsWith("/.well-known/")
  );
}
