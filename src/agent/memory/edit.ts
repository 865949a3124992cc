// The `memory` tool.
import * as z from "zod";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { withoutInvisible } from "../../runtime/text.ts";
import { parseArguments } from "../arguments.ts";
import { entriesAfter } from "../change.ts";
import type { ToolContext, ToolResult } from "../tool.ts";
import { joinEntries, notebooks, readEntries, splitEntries, usageOf } from "./entries.ts";

const Arguments = z.object({
  action: z.enum(["add", "replace", "remove"]),
  target: z.enum(["memory", "user"]).default("memory"),
  content: z.string().default(""),
  old_text: z.string().trim().default(""),
});

export async function editMemory(args: JsonObject, context: ToolContext): Promise<ToolResult> {
  const { action, target, content, old_text } = parseArguments(Arguments, args);
  const { turn } = context;
  const notebook = notebooks(turn.runtime.home, turn.config).find((each) => each.target === target);
  if (!notebook) return { text: `The owner has switched the target ${target} off.`, isError: true };

  const { path, limit } = notebook;
  const entries = readEntries(path);
  const before = action === "add" ? undefined : entryWith(entries, old_text);
  const after = action === "remove" ? undefined : oneEntry(turn.runtime.secrets.mask(content));
  if (action === "add" && entries.some((entry) => entry === after)) return { text: "That is already there." };

  const change = { kind: "entry", path, before, after, limit } as const;
  // Nobody is asked about a write that cannot be made.
  entriesAfter(change);
  const result = await turn.writeWithCare(change, context);
  return { ...result, text: `${result.text} In use: ${usageOf(readEntries(path), limit)}.` };
}

function oneEntry(content: string): string {
  const [entry, second] = splitEntries(withoutInvisible(content));
  if (entry !== undefined && second === undefined) return entry;
  throw new TalariaError("invalid_arguments", "Give one entry as content, with no line that is only §.");
}

function entryWith(entries: string[], part: string): string {
  if (entries.includes(part)) return part;
  const [entry, second] = part === "" ? [] : entries.filter((each) => each.includes(part));
  if (entry !== undefined && second === undefined) return entry;
  throw new TalariaError("invalid_arguments", "old_text must be part of exactly one entry.", {
    hint: `They are:\n${joinEntries(entries)}`,
  });
}
