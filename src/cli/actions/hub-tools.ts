import type { Caller } from "../../hub/caller.ts";
import { resultOf, waitingApproval, type Outcome } from "../../hub/outcome.ts";
import { pathMatcher, pathsOf } from "../../hub/paths.ts";
import { withDefinitions } from "../../hub/schema/refs.ts";
import { describeTypes } from "../../hub/schema/typescript.ts";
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
  const { tool, sharedSchemas = {} } = await toolkit.definition(member);
  const { description, inputSchema, outputSchema = tool.returns } = tool;
  const types = describeTypes({ inputSchema, outputSchema }, sharedSchemas);
  if (options.json) {
    const heading = { path: member.path, policy: member.verdict, description };
    return printJson({ ...heading, inputSchema: withDefinitions(inputSchema, sharedSchemas), ...types });
  }
  const all = { Arguments: types.inputTypeScript, Result: types.outputTypeScript, ...types.typeScriptDefinitions };
  const declarations = Object.entries(all).map(([name, type]) => `type ${name} = ${type};`);
  print([`${member.path} (${member.verdict})`, description ?? [], declarations].flat().join("\n\n"));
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
