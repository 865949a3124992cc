import type { Command } from "commander";
import { loadConfig, type Config } from "../config/load.ts";
import { GATEWAY_SCHEMA, type Db, type Tables } from "../gateway/schema.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { openStore } from "../store/database.ts";
import type { Action } from "./commands/action.ts";
import { startRuntime } from "./start.ts";

/** An action that works on the gateway's database, whether or not a gateway is running. */
export function withHistory(
  work: (history: { runtime: Runtime; config: Config; db: Db }, command: Command) => Promise<void>,
): Action {
  return async (command) => {
    const runtime = startRuntime(command);
    const config = loadConfig(runtime);
    const store = await openStore<Tables>(runtime, GATEWAY_SCHEMA);
    await work({ runtime, config, db: store.db }, command).finally(() => store.close());
  };
}
