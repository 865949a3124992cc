// `read_file`, `write_file` and `patch`.
import { closeSync, fstatSync } from "node:fs";
import { setImmediate as nextTick } from "node:timers/promises";
import * as z from "zod";
import { amount, flag } from "../../config/fields.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { MASK } from "../../runtime/secrets.ts";
import { shorten } from "../../runtime/text.ts";
import { parseArguments } from "../arguments.ts";
import type { ToolContext, ToolResult } from "../tool.ts";
import { nameOf, openInside, readLocated, writeLocated } from "./access.ts";
import { boundsOf, instructionsOf, isInstructions, locate, type Bounds } from "./bounds.ts";
import { replaceIn } from "./replace.ts";
import { decode, encode, linesOf, withLineEndsOf, type TextFile } from "./text-file.ts";

/** The largest file that is changed, or read to its end to count its lines. */
const MAX_BYTES = 8 * 1024 * 1024;

const path = z.string("expected a path").min(1, "expected a path").max(4096, "expected a shorter path");
const content = z.string("expected text");
const Read = z.object({ path, offset: amount.default(1), limit: amount.optional() });
const Write = z.object({ path, content });
const Patch = z.object({
  mode: z.literal("replace", "only replace is supported: give path, old_string and new_string").optional(),
  path,
  old_string: content.min(1, "expected the text to replace"),
  new_string: content,
  replace_all: flag.default(false),
});

export async function readFile(args: JsonObject, { turn, signal }: ToolContext): Promise<ToolResult> {
  const { path: given, offset, limit } = parseArguments(Read, args);
  const { max_bytes, max_lines, max_line_length } = turn.config.tool_output;
  const first = Math.max(1, Math.floor(offset));
  const wanted = Math.min(limit || max_lines, max_lines);
  const shown: string[] = [];
  let [total, size] = [0, 0];
  const isFull = (): boolean => shown.length >= wanted || size >= max_bytes;

  const descriptor = openInside(boundsOf(turn.runtime.home, turn.config), given);
  try {
    const isHuge = fstatSync(descriptor).size > MAX_BYTES;
    for (const lines of linesOf(descriptor)) {
      for (const line of lines) {
        if (++total < first || isFull()) continue;
        // Masked before it is cut, or the start of a secret would show.
        const numbered = `${total}|${shorten(turn.runtime.secrets.mask(line), max_line_length)}`;
        shown.push(numbered);
        size += Buffer.byteLength(numbered) + 1;
      }
      if (isHuge && total >= first + shown.length && isFull())
        return { text: `${shown.join("\n")}\n[More follows, from offset ${first + shown.length}.]` };
      await nextTick(undefined, { signal });
    }
  } finally {
    closeSync(descriptor);
  }
  const next = first + shown.length;
  if (shown.length === 0) return { text: total === 0 ? "[The file is empty.]" : `[The file ends at line ${total}.]` };
  return { text: shown.join("\n") + (next <= total ? `\n[${total} lines in all. More from offset ${next}.]` : "") };
}

export async function writeFile(args: JsonObject, context: ToolContext): Promise<ToolResult> {
  const { path: given, content: text } = parseArguments(Write, args);
  const target = targetOf(given, context);
  const { old } = target;
  const format = old && old.encoding !== "latin1" ? old : ({ encoding: "utf-8", hasBom: false } as const);
  return await save(target, { ...format, text: withLineEndsOf(old?.text ?? "", text) }, "Wrote", context);
}

export async function patchFile(args: JsonObject, context: ToolContext): Promise<ToolResult> {
  const { path: given, old_string, new_string, replace_all } = parseArguments(Patch, args);
  const target = targetOf(given, context);
  if (!target.old) throw new TalariaError("not_text", `${given} does not exist, or is not text.`);
  const { text, count } = replaceIn(target.old.text, old_string, new_string, replace_all);
  return await save(target, { ...target.old, text }, `Replaced ${count} in`, context);
}

interface Target {
  bounds: Bounds;
  path: string;
  old: TextFile | undefined;
}

function targetOf(given: string, { turn }: ToolContext): Target {
  const bounds = boundsOf(turn.runtime.home, turn.config);
  const located = locate(bounds, given, "write");
  const real = isInstructions(bounds, located) ? instructionsOf(bounds) : located;
  const bytes = readLocated(bounds, real, MAX_BYTES);
  return { bounds, path: real, old: bytes && decode(bytes) };
}

async function save(target: Target, file: TextFile, verb: string, context: ToolContext): Promise<ToolResult> {
  const { bounds, old } = target;
  const before = old?.text ?? "";
  const masksIn = (text: string): number => text.split(MASK).length;
  if (masksIn(file.text) > masksIn(before) && context.turn.runtime.secrets.mask(before) !== before) {
    throw new TalariaError("masked", `The file holds a secret that you saw as ${MASK}, and this would overwrite it.`, {
      hint: "Use patch on the other lines.",
    });
  }
  if (isInstructions(bounds, target.path)) {
    const change = { kind: "file", path: target.path, before: old?.text, after: file.text } as const;
    return await context.turn.writeWithCare(change, context);
  }
  const bytes = encode(file);
  writeLocated(bounds, target.path, bytes);
  return { text: `${verb} ${nameOf(bounds, target.path)} (${bytes.length} bytes).` };
}
