// A toolkit's address is its OAuth resource.
import { isLoopback } from "../../http/loopback.ts";
import { DEFAULT_TOOLKIT } from "../governance.ts";

export const SCOPE = "mcp";
export const RESOURCE_METADATA = "/.well-known/oauth-protected-resource";

/** The hub's base as a client knows it. An unpublished hub answers to `localhost` and `127.0.0.1` alike. */
export function baseFor(publicUrl: string, host: string | undefined): string {
  const asked = URL.parse(`http://${host}`);
  return asked && isOwnOrigin(new URL(publicUrl), asked)
    ? publicUrl.replace(/\/\/[^/]+/, `//${asked.host}`)
    : publicUrl;
}

/** The toolkit that is served at a path. */
export function toolkitAt(path: string): string | undefined {
  const match = /^\/mcp(?:\/toolkits\/([^/]+))?\/?$/.exec(path);
  return match ? (match[1] ?? DEFAULT_TOOLKIT) : undefined;
}

/** The toolkit that a resource indicator names, if it is an address of this hub. */
export function toolkitOf(publicUrl: string, resource: string): string | undefined {
  const published = new URL(publicUrl);
  const url = URL.parse(resource);
  const prefix = published.pathname.replace(/\/$/, "");
  if (!url || !isOwnOrigin(published, url) || !url.pathname.startsWith(prefix)) return undefined;
  return toolkitAt(url.pathname.slice(prefix.length));
}

function isOwnOrigin(published: URL, url: URL): boolean {
  const isSameHost =
    url.hostname === published.hostname || (isLoopback(url.hostname) && isLoopback(published.hostname));
  return isSameHost && url.protocol === published.protocol && url.port === published.port;
}
