import type { Command } from "commander";
import { lazy } from "./action.ts";

export function addConfigCommands(program: Command): void {
  const actions = (): Promise<typeof import("../actions/config.ts")> => import("../actions/config.ts");
  const config = program.command("config").description("check, read and change config.yaml");

  config
    .command("check")
    .description("report what is wrong in config.yaml, with its line")
    .option("--all", "list every key that is not used")
    .option("--json", "print JSON")
    .action(lazy(actions, "check"));
  config.command("get <key>").description("print a key as written, such as model.default").action(lazy(actions, "get"));
  config
    .command("set <key> <value>")
    .description("change one key and leave the rest of the file as it is; the value is YAML")
    .action(lazy(actions, "set"));
  config.command("unset <key>").description("remove one key").action(lazy(actions, "unset"));
}
