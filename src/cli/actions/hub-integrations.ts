import { writeFileSync } from "node:fs";
import type { Command } from "commander";
import { applyHubFile, hasFailed, type Indexed } from "../../hub/admin/apply.ts";
import { exportHub } from "../../hub/admin/export.ts";
import {
  addIntegration,
  checkNewIntegration,
  refreshIntegration,
  removeIntegration,
} from "../../hub/admin/integrations.ts";
import { statusOf } from "../../hub/admin/status.ts";
import { defineTarget, type Target } from "../../hub/admin/target.ts";
import type { Hub } from "../../hub/hub.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { ASSIGNMENT, HEADER, pairs } from "../arguments.ts";
import { badUsage, print, printJson, printTable, say } from "../output.ts";
import { withHub } from "../with-hub.ts";
import { addPreset, withPresetHint } from "./hub-presets.ts";

interface AddOptions {
  name?: string;
  kind?: "mcp" | "openapi" | "graphql";
  header?: string[];
  query?: string[];
  basic?: string;
  auth?: string;
  baseUrl?: string;
  env?: string[];
  json?: boolean;
}

export const add = withHub(async (hub, command) => {
  const [name, [first, ...rest]] = command.processedArgs as [string, string[]];
  const options = command.opts<AddOptions>();
  const indexed =
    first === undefined || first.startsWith("-")
      ? await addPreset(hub, command, keysOf)
      : await addTarget(hub, options.name ?? name, {
          words: [first, ...rest],
          kind: options.kind,
          settings: keysOf(command),
        }).catch((error: unknown) => Promise.reject(withPresetHint(hub, name, error)));
  sayProblems(indexed);
  if (options.json) printJson(indexed);
  else if (!indexed.failure) print(summary(indexed));
  await embedTools(hub);
});

function keysOf(command: Command): JsonObject {
  const options = command.opts<AddOptions>();
  const [, username, password] = /^([^:]*):?(.*)$/s.exec(options.basic ?? "") ?? [];
  return {
    base_url: options.baseUrl,
    headers: options.header && pairs(options.header, HEADER, '--header "Name: value"'),
    query: options.query && pairs(options.query, ASSIGNMENT, "--query name=value"),
    basic: options.basic && { username, password },
    auth: options.auth,
    env: options.env && pairs(options.env, ASSIGNMENT, "--env NAME=VALUE"),
  };
}

async function addTarget(hub: Hub, name: string, target: Target): Promise<Indexed> {
  // Unknown options are let through for the sake of presets. Here, only a command after `--` has any.
  const unknown = process.argv.includes("--") ? undefined : target.words.find((word) => word.startsWith("-"));
  if (unknown) throw badUsage(`There is no option ${unknown.split("=")[0]}.`, "Put -- before a command.");
  checkNewIntegration(hub, name);
  say(`Looking at ${name}…`);
  const { kind, definition } = await defineTarget(hub, name, target);
  say(`Reading the tools of this ${KINDS[kind]}…`);
  return await addIntegration(hub, name, definition, process.cwd());
}

const KINDS = { mcp: "MCP server", openapi: "OpenAPI description", graphql: "GraphQL API" };

export const list = withHub((hub, command) => {
  const statuses = [...hub.catalog.integrations.values()].map((integration) => statusOf(hub, integration));
  if (command.opts().json) return printJson(statuses);
  if (statuses.length === 0) return say("There is no integration yet. Add one with: talaria hub add NAME URL");
  printTable(
    ["NAME", "KIND", "ALLOW", "ASK", "BLOCK", "STATE"],
    statuses.map(({ name, kind, allow, ask, block, fault }) =>
      [name, kind, allow, ask, block, fault ?? "ok"].map(String),
    ),
  );
});

export const refresh = withHub(async (hub, command) => {
  const [name] = command.processedArgs as [string?];
  const names = name === undefined ? [...hub.catalog.integrations.keys()] : [name];
  const { json } = command.opts<{ json?: boolean }>();
  const all = await Promise.all(names.map((each) => refreshIntegration(hub, each)));
  all.forEach(reporter(json));
  if (json) printJson(all);
});

export const remove = withHub(async (hub, command) => {
  const [name] = command.processedArgs as [string];
  await removeIntegration(hub, name);
  say(`Removed ${name}.`);
});

export const apply = withHub(async (hub, command) => {
  const [file] = command.processedArgs as [string];
  const { prune, json } = command.opts<{ prune?: boolean; json?: boolean }>();
  const applied = await applyHubFile(hub, file, { prune, onIndexed: reporter(json) });
  for (const warning of applied.warnings) say(`warning: ${warning}`);
  for (const removed of applied.removed) say(`Removed the ${removed}.`);
  if (json) printJson(applied);
  else
    say(`Applied ${file}${applied.integrations.some(hasFailed) ? ", but not every integration could be read" : ""}.`);
  await embedTools(hub);
});

export const exportFile = withHub((hub, command) => {
  const [file] = command.processedArgs as [string?];
  const text = exportHub(hub);
  if (file === undefined) return print(text.trimEnd());
  writeFileSync(file, hub.runtime.secrets.mask(text));
  say(`Wrote ${file}.`);
});

export function reporter(json: boolean | undefined): (indexed: Indexed) => void {
  return (indexed) => {
    sayProblems(indexed);
    if (hasFailed(indexed)) process.exitCode = 1;
    if (!json && !indexed.failure) print(summary(indexed));
  };
}

/** So that the first search does not have to wait for them. */
async function embedTools(hub: Hub): Promise<void> {
  if (!(await hub.finder.isHybrid())) return;
  say("Computing the tools' embeddings…");
  for (const { name } of hub.catalog.governance.toolkits) await hub.finder.prepare(hub.toolkit(name));
}

function sayProblems(indexed: Indexed): void {
  const { name, warnings, failure, tools } = indexed;
  for (const warning of warnings) say(`warning: ${name}: ${warning}`);
  const kept = tools > 0 ? " Its last known tools stay." : "";
  if (failure) say(`${hasFailed(indexed) ? "error" : "warning"}: ${name}: ${failure.message}${kept}`);
}

function summary({ name, tools, allow, ask, block }: Indexed): string {
  const blocked = block > 0 ? `, ${block} blocked` : "";
  return `${name}: ${tools} ${tools === 1 ? "tool" : "tools"}, ${allow} allowed, ${ask} will ask${blocked}.`;
}
