import { join } from "node:path";
import { defineConfig } from "tsdown";
import { licences } from "./scripts/licences.ts";

// Every library is bundled, so an install has no dependencies. Each `import()` becomes a chunk that loads on first use.
export default defineConfig({
  entry: {
    main: "src/cli/main.ts",
    "file-search": "src/agent/workspace/search-worker.ts",
    readable: "src/readable/worker.ts",
    sandbox: "src/hub/sandbox/worker.ts",
  },
  copy: [
    "node_modules/@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm",
    { from: "src/hub/presets/*.yaml", to: "dist/presets" },
  ],
  plugins: [licences],
  platform: "node",
  target: "node24",
  // oidc-provider tells its kinds of record apart by the names of their classes.
  minify: {
    mangle: { keepNames: { class: true, function: false } },
    compress: { keepNames: { class: true, function: false } },
  },
  // The one `eval` is in a library's deprecation notices.
  checks: { eval: false },
  dts: false,
  fixedExtension: false,
  // The same client without its own copy of undici: we give it our fetch.
  alias: { "@discordjs/rest": join(import.meta.dirname, "node_modules/@discordjs/rest/dist/web.mjs") },
  deps: { neverBundle: ["zlib-sync", "bufferutil", "utf-8-validate"], onlyBundle: false },
});
