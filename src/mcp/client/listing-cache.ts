// What each server last offered, on disk, so that a start does not wait for any of them.
import { createHash } from "node:crypto";
import { join } from "node:path";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { readText, writePrivateFile } from "../../runtime/files.ts";
import { isObject, parseJson } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { ConnectionOptions } from "./connection.ts";
import type { Listing } from "./listing.ts";

/** The cache only saves time, so a damaged file or a read-only home is no failure. */
export function cachedListing(
  { home, log }: Runtime,
  name: string,
  { url, command, args, cwd }: McpServerSettings,
): Pick<ConnectionOptions, "listing" | "onListing"> {
  const path = join(home, "cache", "mcp", `${encodeURIComponent(name)}.json`);
  // The same name may come to stand for another server.
  const source = createHash("sha256")
    .update(JSON.stringify([url, command, args, cwd]))
    .digest("hex");

  function attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      log.warn({ server: name, error }, "The cached tool list cannot be read or saved.");
      return undefined;
    }
  }

  const saved = attempt(() => parseJson(readText(path) ?? ""));
  const listing = isObject(saved) && saved.source === source ? saved.listing : undefined;
  const isWhole = isObject(listing) && isObject(listing.capabilities) && Array.isArray(listing.tools);
  return {
    listing: isWhole ? (listing as unknown as Listing) : undefined,
    onListing: (fresh) => attempt(() => writePrivateFile(path, JSON.stringify({ source, listing: fresh }))),
  };
}
