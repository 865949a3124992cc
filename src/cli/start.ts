import type { Command } from "commander";
import { findHome, readEnv } from "../config/home.ts";
import { createLog } from "../runtime/log.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { secrets } from "./output.ts";

/** What every command starts from. Services log at `info`, and one-off commands at `warn`. */
export function startRuntime(command: Command, level: "info" | "warn" | "error" = "warn"): Runtime {
  const home = findHome(command.optsWithGlobals<{ home?: string }>().home);
  const log = createLog(secrets, level);
  // One piece of background work that fails unwatched must not end every conversation and connection.
  if (level === "info") {
    process.on("unhandledRejection", (error) =>
      log.error({ error, stack: (error as Error | undefined)?.stack }, "Background work failed."),
    );
  }
  return { home, env: readEnv(home), log, secrets, now: Date.now };
}

/** Resolves on SIGTERM or SIGINT. Call it before starting up, so that an early signal is a clean stop too. */
export function stopRequested(): Promise<void> {
  // Signal handlers do not keep a process alive, and a service may have nothing else that does.
  setInterval(() => {}, 2 ** 31 - 1);
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => resolve());
  });
}
