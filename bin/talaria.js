#!/usr/bin/env node
// The launcher. Node 20 must be able to parse it; the bundle needs Node 24.
if (Number.parseInt(process.versions.node, 10) >= 24) {
  process.getBuiltinModule("node:module").enableCompileCache();
  await import("../dist/main.js");
} else {
  const { findNode24, handOver } = await import("./node24.js");
  handOver(findNode24(), process.argv.slice(1));
}
