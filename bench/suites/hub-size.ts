// How the hub's start-up, its memory and its first answer grow with the number of tools.
import assert from "node:assert/strict";
import { join } from "node:path";
import { memoryOf, percentile, row, scratchFolder } from "../harness.ts";
import { prepareHub, startUpstream } from "../hub/contenders.ts";

const INTEGRATIONS = 20;
const STARTS = 7;

/** A made-up API, whose descriptions and schemas are about as long as those of real ones. */
function specOf(operations) {
  const about = (what) => `${what} ${"of the record that this operation reads from the service. ".repeat(3)}`;
  const parameters = ["text", "page", "sort", "since"].map((name) => ({
    name,
    in: "query",
    description: about(name),
    schema: { type: "string" },
  }));
  const operation = (index) => ({
    tags: ["records"],
    operationId: `read${index}`,
    description: about(index),
    parameters,
  });
  const paths = Array.from({ length: operations }, (_, index) => [`/records/${index}`, { get: operation(index) }]);
  return { openapi: "3.0.3", info: { title: "Records", version: "1" }, paths: Object.fromEntries(paths) };
}

function hubOf(tools, upstream) {
  const openapi = join(scratchFolder({ "spec.json": specOf(tools / INTEGRATIONS) }), "spec.json");
  const apis = Array.from({ length: INTEGRATIONS }, (_, index) => [`api${index}`, { openapi, base_url: upstream.url }]);
  const home = prepareHub({
    integrations: { echo: { url: `${upstream.url}/mcp` }, ...Object.fromEntries(apis) },
    policies: [{ match: "*delete*", action: "block" }],
    toolkits: { all: { include: ["*"], mode: "auto" } },
  });
  assert(JSON.parse(home.cli("toolkit", "--json")).at(-1).tools > tools);
  return home;
}

async function oneStart(home) {
  const hub = await home.start();
  const idleMiB = memoryOf(hub.pid);
  const began = performance.now();
  const call = await hub.connect("all");
  const result = await call("call", { path: "echo.echo", arguments: { text: "first" } });
  assert.equal(result.content[0].text, "first");
  const figures = { startMs: hub.startMs, idleMiB, firstMs: performance.now() - began, usedMiB: memoryOf(hub.pid) };
  await hub.stop();
  return figures;
}

export default async function hubSize() {
  const upstream = await startUpstream();
  const homes = [hubOf(20_000, upstream), hubOf(200, upstream)];
  const runs = [[], []];
  for (let round = 0; round < STARTS; round++) {
    for (const [index, home] of homes.entries()) runs[index].push(await oneStart(home));
  }
  for (const [label, unit, field] of [
    ["start to ready", "ms", "startMs"],
    ["memory, idle", "MiB", "idleMiB"],
    ["connection and first call", "ms", "firstMs"],
    ["memory after it", "MiB", "usedMiB"],
  ]) {
    const [large, small] = runs.map((all) =>
      percentile(
        all.map((run) => run[field]),
        0.5,
      ),
    );
    row(`20,000 tools: ${label}`, unit, large, { "200 tools": small });
  }
}
