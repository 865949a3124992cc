import type { Caller } from "../../hub/caller.ts";
import { describeTool, descriptionText } from "../../hub/describe.ts";
import { resultOf, waitingApproval, type Outcome } from "../../hub/outcome.ts";
import { pathMatcher, pathsOf } from "../../hub/paths.ts";
import { withDefinitions } from "../../hub/schema/refs.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { jsonArguments } from "../arguments.ts";
import { print, printJson, printTable, say, sayProgress } from "../output.ts";
import { withHub } from "../with-hub.ts";

const COMMAND_LINE: Caller = { id: "cli", name: "the command line" };

interface Options {
  toolkit: string;
  json?: boolean;
}

export const tools = withHub(async (hub, command) => {
  const [pattern = "*"] = command.processedArgs as [string?];
  const options = command.opts<Options>();
  const toolkit = hub.toolkit(options.toolkit);
  const matches = pathMatcher([pattern, `${pattern}.*`]);
  const members = await toolkit.texts(toolkit.members().filter((tool) => matches(pathsOf(tool))));
  for (const { name, row } of toolkit.integrations()) if (row.fault) say(`warning: ${name}: ${row.fault}`);

  const rows = members.map(({ path, verdict, integration, name, readOnly, rules, description }) => {
    return {
      path,
      policy: verdict,
      integration,
      name,
      readOnly,
      dependsOnArguments: rules.some((rule) => rule.when && rule.action),
      description,
    };
  });
  if (options.json) return printJson(rows);
  if (rows.length === 0) return say(`The toolkit ${toolkit.name} has no ${pattern === "*" ? "tools" : "such tool"}.`);
  printTable(
    ["PATH", "POLICY", "DESCRIPTION"],
    rows.map((row) => [
      row.path,
      row.policy + (row.dependsOnArguments ? " (by arguments)" : ""),
      shorten(row.description, 70),
    ]),
  );
});

export const describe = withHub(async (hub, command) => {
  const [path] = command.processedArgs as [string];
  const options = command.opts<Options>();
  const toolkit = hub.toolkit(options.toolkit);
  const member = toolkit.member(path);
  if (!member) {
    const { error } = toolkit.notFound(path);
    throw new TalariaError(error.code, error.message);
  }
  const described = await describeTool(toolkit, member);
  if (!options.json) return print(descriptionText(described));
  const { tool, sharedSchemas = {} } = await toolkit.definition(member);
  printJson({ ...described, inputSchema: withDefinitions(tool.inputSchema, sharedSchemas) });
});

export const search = withHub(async (hub, command) => {
  const [words] = command.processedArgs as [string[]];
  const { toolkit: name, json, limit } = command.opts<Options & { limit: number }>();
  const toolkit = hub.toolkit(name);
  await hub.finder.prepare(toolkit);
  const { items, notice } = await hub.finder.search(toolkit, { query: words.join(" "), limit, offset: 0 });
  if (notice) say(`warning: ${notice}`);
  const rows = items.map((item) => ({ ...item, policy: toolkit.find(item.path)?.verdict ?? "block" }));
  if (json) return printJson(rows);
  if (rows.length === 0) return say(`No tool of the toolkit ${name} matches.`);
  printTable(
    ["PATH", "POLICY", "DESCRIPTION"],
    rows.map((row) => [row.path, row.policy, shorten(row.description, 70)]),
  );
});

export const call = withHub(async (hub, command, signal) => {
  const [path, json] = command.processedArgs as [string, string?];
  const toolkit = hub.toolkit(command.opts<Options>().toolkit);
  const args = await jsonArguments(json);
  const attempt = (): Promise<Outcome> => toolkit.call(path, args, COMMAND_LINE, { signal, progress: sayProgress });
  let outcome = await attempt();
  const approval = waitingApproval(outcome);
  if (approval && process.stdin.isTTY) {
    const { confirm } = await import("@clack/prompts");
    const answer = await confirm({
      message: `${path} asks first. Call it?`,
      initialValue: false,
      output: process.stderr,
    });
    await hub.approvals.settle(approval, answer === true ? "once" : "deny", COMMAND_LINE.name);
    outcome = await attempt();
  }
  printJson(resultOf(outcome));
  if (outcome.ok) return;
  if (!outcome.result) say(`Error: ${outcome.error.message}`);
  process.exitCode = 1;
});
