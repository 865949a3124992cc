import { existsSync, watch, type FSWatcher } from "node:fs";
import { explain } from "../runtime/errors.ts";
import { makePrivateFolder } from "../runtime/files.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { readEnv } from "./home.ts";
import { configPath, loadConfig, type Config } from "./load.ts";

/** Editors save in several writes. */
const SETTLE_MS = 150;

/** Reads `.env` and `config.yaml` again. Throws if the file is broken, and the caller keeps its last good settings. */
export function reloadConfig(runtime: Runtime): Config {
  runtime.env = readEnv(runtime.home);
  return loadConfig(runtime);
}

/** Calls `apply` after each change of `config.yaml` or `.env`, or `refuse` with the cause. Returns a function that stops. */
export function watchConfig(
  runtime: Runtime,
  apply: (config: Config) => void,
  refuse: (notice: string) => void,
): () => void {
  const path = configPath(runtime.home);
  let timer: NodeJS.Timeout | undefined;
  let file: FSWatcher | undefined;

  // The folder tells of a replaced file; only the file itself tells of a write through a link or a single-file mount.
  function watchFile(): void {
    file?.close();
    file = existsSync(path) ? watch(path, { persistent: false }, changed) : undefined;
  }

  function changed(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      try {
        const existed = file !== undefined;
        watchFile();
        if (file || !existed) apply(reloadConfig(runtime));
      } catch (error) {
        refuse(`The changed settings were not applied, and the last good ones stay. ${explain(error)}`);
      }
    }, SETTLE_MS).unref();
  }

  makePrivateFolder(runtime.home);
  const folder = watch(runtime.home, { persistent: false }, (_event, name) => {
    if (name === "config.yaml" || name === ".env") changed();
  });
  watchFile();
  return () => {
    clearTimeout(timer);
    folder.close();
    file?.close();
  };
}
