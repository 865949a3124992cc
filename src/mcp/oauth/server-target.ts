import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { serverFetch } from "../client/tls.ts";
import { fileLoginStore } from "./file-store.ts";
import type { LoginStore, OAuthTarget } from "./target.ts";

/** An MCP server as something to log in to. */
export function serverLogin(
  runtime: Runtime,
  name: string,
  settings: McpServerSettings,
  store: LoginStore = fileLoginStore(runtime, name),
): OAuthTarget {
  const { url = "", auth, oauth } = settings;
  if (auth !== "oauth" || !/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new TalariaError("no_login", `${name} is not set up for a login.`, {
      hint: "It needs a url that starts with https:// or http://, and auth: oauth.",
    });
  }
  return { name, url, settings: oauth, store, fetch: serverFetch(name, settings), runtime };
}
