import { resolve } from "node:path";
import { hostOf, type Reach } from "../../http/reach.ts";
import { expandTilde, readText } from "../../runtime/files.ts";
import type { Talk } from "../turn.ts";

/** Where the settings let the model's URLs lead. */
export function reachOf({ runtime, config: { security } }: Talk): Reach {
  const { enabled, domains, shared_files } = security.website_blocklist;
  const linesOf = (path: string): string[] => readText(resolve(runtime.home, expandTilde(path)))?.split("\n") ?? [];
  return {
    allowsPrivate: security.allow_private_urls,
    privateHosts: security.allowed_private_hosts,
    blockedDomains: enabled ? [...domains, ...shared_files.flatMap(linesOf)].flatMap(domainIn) : [],
  };
}

/** People write a domain bare, as a URL, or after `*.` or `www.`. A comment holds none. */
function domainIn(rule: string): string[] {
  const url = URL.parse(`http://${rule.trim().replace(/^(\w+:\/\/)?(\*\.|www\.)?/i, "")}`);
  return url ? [hostOf(url)] : [];
}
