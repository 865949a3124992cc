import { Option, type Command } from "commander";

/** Adds the options of an OAuth login. They parse to `LoginOptions`. */
export function loggingIn(command: Command): Command {
  return command
    .addOption(new Option("--flow <flow>", "in place of oauth.flow").choices(["browser", "device"]))
    .option("--no-browser", "only print the link");
}
