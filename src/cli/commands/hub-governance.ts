import { Argument, Option, type Command } from "commander";
import { MODES } from "../../hub/governance.ts";
import { lazy } from "./action.ts";
import { collect, jsonOption, parseCount, parseDuration, toolkitOption } from "./hub-options.ts";

export function addHubGovernanceCommands(hub: Command): void {
  addToolkitCommands(hub.command("toolkit").description("the sets of tools that clients get"));
  addPolicyCommands(hub.command("policy").description("the rules that allow, ask or block"));
  addApprovalCommands(hub.command("approvals").description("the calls that wait for a person, and lasting grants"));
  addTokenCommands(hub.command("token").description("bearer tokens, each good for one toolkit"));
  addSecretCommands(hub.command("secret").description("the values that integrations use as ${NAME}"));

  hub
    .command("audit")
    .description("show the latest calls, approvals and changes of upstream tools")
    .option("--path <pattern>", "only these tools")
    .option("--toolkit <name>", "only this toolkit")
    .option("--caller <name>", "only this caller")
    .option("--outcome <code>", "only this outcome, such as ok or tool_blocked")
    .option("--since <time>", "only the last 15m, 12h, 30d and so on", parseDuration)
    .option("--limit <count>", "how many entries", parseCount, 50)
    .addOption(jsonOption())
    .action(lazy(() => import("../actions/hub-audit.ts"), "audit"));
}

/** The subcommand that also runs when none is named. */
function listing(parent: Command, description: string): Command {
  return parent
    .command("list", { isDefault: true })
    .description(description)
    .addOption(jsonOption())
    .allowExcessArguments()
    .hook("preAction", (list) => {
      // A mistyped subcommand ends up here, as an argument.
      const known = parent.commands.map((command) => command.name()).join(", ");
      if (list.args.length > 0) list.error(`error: unknown command '${list.args[0]}'. There are: ${known}.`);
    });
}

function addToolkitCommands(toolkit: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-toolkit.ts")> => import("../actions/hub-toolkit.ts");
  const withSettings = (command: Command): Command =>
    command
      .option("--include <patterns>", "the tools that it holds, such as 'files.read_*,docs.*'", collect)
      .option("--exclude <patterns>", "the tools to leave out of those", collect)
      .addOption(new Option("--mode <mode>", "how clients see them").choices(MODES));

  listing(toolkit, "list the toolkits").action(lazy(actions, "list"));
  withSettings(toolkit.command("create <name>").alias("add"))
    .description("make a toolkit")
    .action(lazy(actions, "create"));
  withSettings(toolkit.command("set <name>")).description("replace a toolkit's settings").action(lazy(actions, "set"));
  toolkit.command("remove <name>").description("remove a toolkit and its tokens").action(lazy(actions, "remove"));
}

function addPolicyCommands(policy: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-policy.ts")> => import("../actions/hub-policy.ts");

  listing(policy, "list the rules in their order")
    .option("--toolkit <name>", "only the rules that hold in this toolkit")
    .action(lazy(actions, "list"));
  policy
    .command("add")
    .description("add a rule, ahead of the others")
    .argument("<pattern>", "the tools that it names, such as 'files.write_*'")
    .addArgument(new Argument("[action]", "its verdict").choices(["allow", "ask", "block"]))
    .option("--toolkit <name>", "add it to this toolkit (default: hub-wide)")
    .option("--when <argument=pattern>", "only for calls with such an argument", collect)
    .option("--rate <rate>", "at most so many calls of each caller, such as 10/minute")
    .option("--last", "add it after the others")
    .action(lazy(actions, "add"));
  policy
    .command("remove")
    .description("remove a rule")
    .argument("<number>", "its number in the list", parseCount)
    .option("--toolkit <name>", "from this toolkit (default: hub-wide)")
    .action(lazy(actions, "remove"));
  policy
    .command("explain <path> [json]")
    .description("say which rule decides a call, optionally with these arguments")
    .addOption(toolkitOption())
    .addOption(jsonOption())
    .action(lazy(actions, "explain"));
}

function addApprovalCommands(approvals: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-approvals.ts")> => import("../actions/hub-approvals.ts");

  listing(approvals, "list the calls that wait")
    .option("--all", "also those of the last week that no longer wait")
    .action(lazy(actions, "list"));
  approvals
    .command("approve <id>")
    .description("let a call through")
    .option("--always", "and every later call of this caller to this tool")
    .action(lazy(actions, "approve"));
  approvals.command("deny <id>").description("refuse a call").action(lazy(actions, "deny"));
  approvals
    .command("grants")
    .description("list what was allowed always")
    .addOption(jsonOption())
    .action(lazy(actions, "grants"));
  approvals.command("revoke <grant>").description("take back a grant").action(lazy(actions, "revoke"));
}

function addTokenCommands(token: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-token.ts")> => import("../actions/hub-token.ts");

  listing(token, "list the tokens and the clients that are logged in").action(lazy(actions, "list"));
  token
    .command("create")
    .description("make a token and print it, this once")
    .addOption(toolkitOption())
    .option("--name <name>", "who holds it, for approvals and the audit log")
    .option("--expires <time>", "how long it lasts, such as 30d (default: until revoked)", parseDuration)
    .action(lazy(actions, "create"));
  token.command("revoke <id>").description("end a token, given its id or itself").action(lazy(actions, "revoke"));
}

function addSecretCommands(secret: Command): void {
  const actions = (): Promise<typeof import("../actions/hub-secret.ts")> => import("../actions/hub-secret.ts");

  listing(secret, "list the secrets' names and what uses them").action(lazy(actions, "list"));
  secret
    .command("set <name> [value]")
    .description("store a secret; without a value it is asked for, or read from stdin")
    .action(lazy(actions, "set"));
  secret.command("remove <name>").description("remove a secret").action(lazy(actions, "remove"));
  secret.command("rotate").description("encrypt every secret under a new key").action(lazy(actions, "rotate"));
}
