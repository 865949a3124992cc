import { resolve } from "node:path";
import type { Command } from "commander";
import { importHermes } from "../../hermes/import.ts";
import { expandTilde } from "../../runtime/files.ts";
import { occasionalProgress, print, printJson, say } from "../output.ts";
import { startRuntime } from "../start.ts";

export async function run(command: Command): Promise<void> {
  const [folder] = command.processedArgs as [string];
  const { dryRun = false, json } = command.opts<{ dryRun?: boolean; json?: boolean }>();
  const runtime = startRuntime(command);
  const onProgress = occasionalProgress();
  const imported = await importHermes({ runtime, source: resolve(expandTilde(folder)), dryRun, onProgress });
  if (imported.failed) process.exitCode = 1;
  if (json) return printJson(imported);

  const { carried, left, warnings } = imported;
  const count = (pattern: RegExp): number => carried.files.filter((file) => pattern.test(file)).length;
  const tally = {
    "Settings files": count(/^(config\.yaml|SOUL\.md)$/),
    Variables: carried.variables,
    Memories: carried.memories,
    Skills: count(/^skills\/.*SKILL\.md$/),
    Scripts: count(/^scripts\//),
    "MCP logins": count(/^mcp-tokens\/[^.]*\.json$/),
    Jobs: carried.jobs,
    Conversations: carried.conversations,
    Messages: carried.messages,
  };
  for (const warning of warnings) say(`warning: ${warning}`);
  print(`${dryRun ? "Would bring" : "Brought"} into ${runtime.home}:`);
  for (const [label, number] of Object.entries(tally)) print(`  ${label}: ${number}`);
  if (left.length > 0) print(["Not carried:", ...left].join("\n  "));
  if (!dryRun) say("Stop Hermes before you start Talaria: both would answer, run the jobs, and spend the same logins.");
}
