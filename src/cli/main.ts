// The `talaria` command. Files under `commands/` only declare arguments, and import their work when it is asked for.
import { Command, CommanderError } from "commander";
import { VERSION } from "../runtime/version.ts";
import { addConfigCommands } from "./commands/config.ts";
import { addCronCommands } from "./commands/cron.ts";
import { addHubCommands } from "./commands/hub.ts";
import { addImportCommands } from "./commands/import.ts";
import { addMcpCommands } from "./commands/mcp.ts";
import { addMemoryCommands } from "./commands/memory.ts";
import { addGatewayCommands } from "./commands/gateway.ts";
import { addServerCommands } from "./commands/server.ts";
import { reportFailure } from "./output.ts";

const program = new Command("talaria")
  .description("A self-hosted AI agent and the tool hub behind it.")
  .version(VERSION)
  .option("--home <folder>", "where settings and data live (default: TALARIA_HOME, else ~/.talaria)")
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

addGatewayCommands(program);
addMemoryCommands(program);
addCronCommands(program);
addMcpCommands(program);
addHubCommands(program);
addServerCommands(program);
addConfigCommands(program);
addImportCommands(program);

// Node's own report would not mask secrets. Storage is sound at any moment, so a supervisor can start us again.
process.on("uncaughtException", (error) => {
  reportFailure(error);
  process.exit(1);
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else reportFailure(error);
}

// The command has closed what it opened. A library's stray timer or socket must not keep the process alive.
process.stdout.write("", () => process.stderr.write("", () => process.exit()));
