#!/usr/bin/env node
// The launcher. Node 20 must be able to parse it; the bundle needs Node 24.
if (Number.parseInt(process.versions.node, 10) >= 24) {
  if (process.env.TALARIA_LAUNCHED) {
    delete process.env.TALARIA_LAUNCHED;
    const die = () => process.kill(process.pid, "SIGKILL");
    if (!process.connected) die();
    process.on("disconnect", die).channel.unref();
  }
  process.getBuiltinModule("node:module").enableCompileCache();
  await import("../dist/main.js");
} else {
  const { findNode24, launch } = await import("./node24.js");
  launch(findNode24(), process.argv.slice(1));
}
