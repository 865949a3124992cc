import { defineConfig } from "tsdown";

// Every library is bundled, so an install has no dependencies. Each `import()` becomes a chunk that loads on first use.
export default defineConfig({
  entry: { main: "src/cli/main.ts" },
  platform: "node",
  target: "node24",
  minify: true,
  dts: false,
  fixedExtension: false,
  deps: { neverBundle: ["zlib-sync", "bufferutil", "utf-8-validate"], onlyBundle: false },
});
