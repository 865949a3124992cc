// Loads a feed in a new process, with our loader or with the npm package in a folder, and prints its time and peak memory.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { loadFeed } from "../../src/servers/gtfs/feed/load.ts";

const [path, peerFolder] = process.argv.slice(2);
const peer = peerFolder && (await import(createRequire(join(peerFolder, "index.js")).resolve("gtfs")));
const before = process.cpuUsage();
const began = performance.now();
if (peer) await peer.importGtfs({ agencies: [{ path }], sqlitePath: ":memory:", logLevel: "silent" });
else await loadFeed(readFileSync(path));
const { user, system } = process.cpuUsage(before);
console.log(
  JSON.stringify({
    ms: performance.now() - began,
    cpuMs: (user + system) / 1000,
    mib: process.resourceUsage().maxRSS / 1024,
  }),
);
