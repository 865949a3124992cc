import { Option, type Command } from "commander";
import { lazy } from "./action.ts";
import { addHubGovernanceCommands } from "./hub-governance.ts";
import { addHubLoginCommands } from "./hub-login.ts";
import { collect, jsonOption, parseCount, toolkitOption } from "./hub-options.ts";
import { addHubServeCommands } from "./hub-serve.ts";

export function addHubCommands(program: Command): void {
  const hub = program.command("hub").description("the tool hub: integrations, toolkits and who may use them");
  addHubServeCommands(hub);
  addIntegrationCommands(hub);
  addHubLoginCommands(hub);
  addToolCommands(hub);
  addHubGovernanceCommands(hub);
}

function addIntegrationCommands(hub: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-integrations.ts")> =>
    import("../actions/hub-integrations.ts");

  hub
    .command("add")
    .description("add a preset, an MCP server, an OpenAPI description or a GraphQL API")
    .argument("<name>", "a preset, or else the first part of its tools' paths")
    .argument("[target...]", "a preset's settings as flags; or a URL, a file, or -- and a command with its arguments")
    .allowUnknownOption()
    .option("--name <name>", "call a preset's integration this")
    .addOption(new Option("--kind <kind>", "what it is (default: detected)").choices(["mcp", "openapi", "graphql"]))
    .option("--header <header>", "send 'Name: value' with each request; the value may hold ${SECRET}", collect)
    .option("--query <parameter>", "add name=value to each request to an API", collect)
    .option("--basic <user:password>", "send basic credentials to an API")
    .addOption(new Option("--auth <method>", "log in with OAuth").choices(["oauth"]))
    .option("--base-url <url>", "where an API answers, if its description does not say")
    .option("--env <variable>", "give a command NAME=value", collect)
    .addOption(jsonOption())
    .action(lazy(actions, "add"));
  hub
    .command("presets [name]")
    .description("list the services that `hub add` knows, or show the settings of one")
    .addOption(jsonOption())
    .action(lazy(() => import("../actions/hub-presets.ts"), "list"));
  hub
    .command("list")
    .description("list the integrations, with their tools and faults")
    .addOption(jsonOption())
    .action(lazy(actions, "list"));
  hub
    .command("refresh [name]")
    .description("read the tools of one integration, or of all, again, and check those made from presets")
    .addOption(jsonOption())
    .action(lazy(actions, "refresh"));
  hub.command("remove <name>").description("remove an integration and its login").action(lazy(actions, "remove"));
  hub
    .command("apply <file>")
    .description("make the hub what a file says, and read its integrations' tools")
    .option("--prune", "also remove what no apply created")
    .addOption(jsonOption())
    .action(lazy(actions, "apply"));
  hub
    .command("export [file]")
    .description("write the hub as a file for apply, without secrets")
    .action(lazy(actions, "exportFile"));
}

function addToolCommands(hub: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-tools.ts")> => import("../actions/hub-tools.ts");

  hub
    .command("tools [pattern]")
    .description("list a toolkit's tools and their verdicts")
    .addOption(toolkitOption())
    .addOption(jsonOption())
    .action(lazy(actions, "tools"));
  hub
    .command("search <words...>")
    .description("find a toolkit's tools as a model would, best first")
    .option("--limit <count>", "how many to show", parseCount, 10)
    .addOption(toolkitOption())
    .addOption(jsonOption())
    .action(lazy(actions, "search"));
  hub
    .command("describe <path>")
    .description("show a tool's description and arguments")
    .addOption(toolkitOption())
    .addOption(jsonOption())
    .action(lazy(actions, "describe"));
  hub
    .command("call <path> [json]")
    .description("call a tool under the toolkit's policy, and print its MCP result; - reads the JSON from stdin")
    .addOption(toolkitOption())
    .addOption(jsonOption().hideHelp())
    .action(lazy(actions, "call"));
}
