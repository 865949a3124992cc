import { Command, Option, type ParseOptionsResult } from "commander";
import { lazy } from "./action.ts";
import { loggingIn } from "./login.ts";

/** `--args` takes all that follows it, options included, as `--` does. */
class TrailingArguments extends Command {
  override parseOptions(argv: string[]): ParseOptionsResult {
    const first = argv.findIndex((word) => word === "--args" || word === "--");
    return super.parseOptions(first < 0 ? argv : argv.with(first, "--"));
  }
}

export function addMcpCommands(program: Command): void {
  const actions = (): Promise<typeof import("../actions/mcp.ts")> => import("../actions/mcp.ts");
  const edits = (): Promise<typeof import("../actions/mcp-edit.ts")> => import("../actions/mcp-edit.ts");
  const logins = (): Promise<typeof import("../actions/mcp-login.ts")> => import("../actions/mcp-login.ts");
  const mcp = program.command("mcp").description("the MCP servers of config.yaml; alone, shows their state");

  mcp
    .command("list [server]", { isDefault: true })
    .alias("ls")
    .description("show each server's state, or one server's tools")
    .option("--json", "print JSON")
    .action(lazy(actions, "list"));
  mcp
    .command("test <server>")
    .description("connect to a server, and say what is wrong if that fails")
    .option("--json", "print JSON")
    .action(lazy(actions, "test"));
  mcp
    .command("call <server> <tool> [json]")
    .description("call one tool and print its result as JSON")
    .action(lazy(actions, "call"));
  mcp.addCommand(
    new TrailingArguments("add")
      .copyInheritedSettings(mcp)
      .description("add a server; secrets go to .env")
      .argument("<server>", "its name")
      .argument("[target...]", "its URL, or -- and its command line")
      .option("--url <url>", "the address of an HTTP server")
      .option("--command <program>", "the program of a stdio server")
      .option("--env <NAME=VALUE...>", "variables for the program")
      .option("--header <NAME:VALUE...>", "headers for the HTTP server")
      .addOption(
        new Option("--auth <kind>", "log in, or read a bearer token from the input").choices(["oauth", "header"]),
      )
      .addOption(new Option("--transport <kind>", "sse is the older HTTP transport").choices(["http", "sse"]))
      .option("--args", "the program's arguments: all that follows")
      .showHelpAfterError("(A server's command goes after --, as in: talaria mcp add NAME -- npx -y PACKAGE)")
      .action(lazy(edits, "add")),
  );
  mcp.command("remove <server>").alias("rm").description("remove a server").action(lazy(edits, "remove"));
  loggingIn(mcp.command("login <server>"))
    .description("log in to a server that has auth: oauth")
    .action(lazy(logins, "login"));
  mcp.command("logout <server>").description("revoke and forget a server's login").action(lazy(logins, "logout"));
}
