import type { Command } from "commander";
import { joinEntries, notebooks, readEntries, usageOf } from "../../agent/memory/entries.ts";
import type { Config } from "../../config/load.ts";
import { describeWrite } from "../../gateway/writes/describe.ts";
import { Ledger, type WriteReport } from "../../gateway/writes/ledger.ts";
import { print, printJson, say } from "../output.ts";
import { withHistory } from "../with-history.ts";

const OWNER = "cli:owner";

export const show = withHistory(async (history, command) => {
  const all = notebooks(history.runtime.home, history.config).map((notebook) => ({
    ...notebook,
    entries: readEntries(notebook.path),
  }));
  if (command.opts().json) return printJson(all);
  print(
    all.map(({ path, entries, limit }) => `${path} (${usageOf(entries, limit)})\n${joinEntries(entries)}`).join("\n\n"),
  );
  const waiting = (await new Ledger(history).held()).length;
  if (waiting > 0) say(`Writes that wait for approval: ${waiting}. See: talaria memory held`);
});

export const log = withHistory(async (history, command) => {
  const writes = await new Ledger(history).list(command.opts<{ limit: number }>().limit);
  printWrites(command, history.config, writes, "The agent has written nothing yet.");
});

export const held = withHistory(async (history, command) => {
  printWrites(command, history.config, await new Ledger(history).held(), "No write is held.");
});

export const approve = withHistory(async (history, command) => {
  const [id] = command.processedArgs as [number];
  await new Ledger(history).approve(id, OWNER);
  say(`Write ${id} is saved.`);
});

export const reject = withHistory(async (history, command) => {
  const [id] = command.processedArgs as [number];
  await new Ledger(history).reject(id, OWNER);
  say(`Write ${id} is rejected.`);
});

export const undo = withHistory(async (history, command) => {
  const [id] = command.processedArgs as [number | undefined];
  say(`Write ${await new Ledger(history).undo(id, OWNER)} is undone.`);
});

function printWrites(command: Command, { timezone }: Config, writes: WriteReport[], none: string): void {
  if (command.opts().json) printJson(writes);
  else if (writes.length === 0) say(none);
  else print(writes.map((write) => describeWrite(write, timezone)).join("\n\n"));
}
