import type { Command } from "commander";
import { loadConfig } from "../config/load.ts";
import type { Desk } from "../cron/edit.ts";
import { adoptJobs } from "../cron/hermes.ts";
import { openCronStore } from "../cron/schema.ts";
import { placesOf } from "../cron/targets.ts";
import { GATEWAY_SCHEMA, type Tables } from "../gateway/schema.ts";
import { openStore } from "../store/database.ts";
import type { Action } from "./commands/action.ts";
import { say } from "./output.ts";
import { startRuntime } from "./start.ts";

export const NO_GATEWAY = "The gateway is not running, and only it runs jobs and sends. Start it with: talaria up";

/** An action that works on the home's jobs. */
export function withJobs(work: (desk: Desk, command: Command) => Promise<void>): Action {
  return async (command) => {
    const runtime = startRuntime(command);
    const config = loadConfig(runtime);
    await using stack = new AsyncDisposableStack();
    const store = stack.adopt(await openCronStore(runtime), (opened) => opened.close());
    const { db: gatewayDb } = stack.adopt(await openStore<Tables>(runtime, GATEWAY_SCHEMA), (opened) => opened.close());
    const adopted = await adoptJobs(runtime, store, config.timezone);
    if (adopted) say(adopted);
    await work({ runtime, config, store, gatewayDb, places: await placesOf(config, gatewayDb) }, command);
  };
}
