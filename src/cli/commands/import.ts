import type { Command } from "commander";
import { lazy, parseUrl } from "./action.ts";
import { jsonOption } from "./hub-options.ts";

export function addImportCommands(program: Command): void {
  const from = program.command("import").description("move in from another product");

  from
    .command("hermes")
    .description("bring the settings, memories, skills, logins, jobs and conversations of a Hermes home")
    .argument("<folder>", "its home, usually ~/.hermes; it is only read")
    .option("--dry-run", "say what would come, and write nothing")
    .addOption(jsonOption())
    .action(lazy(() => import("../actions/import-hermes.ts"), "run"));

  from
    .command("executor")
    .description("carry over the integrations, toolkits and policies of a running Executor")
    .argument("<url>", "its address", parseUrl)
    .option("--api-key <key>", "one of its API keys (default: EXECUTOR_API_KEY)")
    .addOption(jsonOption())
    .action(lazy(() => import("../actions/import-executor.ts"), "run"));
}
