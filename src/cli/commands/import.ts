import type { Command } from "commander";
import { lazy, parseUrl } from "./action.ts";
import { jsonOption } from "./hub-options.ts";

export function addImportCommands(program: Command): void {
  program
    .command("import")
    .description("move in from another product")
    .command("executor")
    .description("carry over the integrations, toolkits and policies of a running Executor")
    .argument("<url>", "its address", parseUrl)
    .option("--api-key <key>", "one of its API keys (default: EXECUTOR_API_KEY)")
    .addOption(jsonOption())
    .action(lazy(() => import("../actions/import-executor.ts"), "run"));
}
