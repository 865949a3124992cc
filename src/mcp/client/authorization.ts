import type { McpServerSettings } from "../../config/mcp-servers.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { authorizedFetch, renewalsEnded } from "../oauth/authorized-fetch.ts";
import type { LoginStore } from "../oauth/target.ts";
import type { Authorization } from "./http.ts";

/** The part that a saved login takes in a server's requests, if the server has `auth: oauth`. */
export function oauthAuthorization(
  runtime: Runtime,
  name: string,
  { url, auth, oauth: settings }: McpServerSettings,
  store: LoginStore,
): Authorization | undefined {
  if (auth !== "oauth" || !url) return undefined;
  return {
    wrap: (fetch) => authorizedFetch({ name, url, settings, store, fetch, runtime }),
    onLogin: (listener) => store.watch(listener),
    settled: renewalsEnded,
  };
}
