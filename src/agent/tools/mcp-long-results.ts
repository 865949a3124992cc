// A result too long for a prompt is kept in a file, of which the model reads pages or searches.
import { hash } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { TalariaError } from "../../runtime/errors.ts";
import type { Tool } from "../tool.ts";
import type { Parts } from "./mcp-catalog.ts";

const MIN_PAGE = 2000;
const MAX_PAGE = 30_000;
const KEPT_MS = 7 * 24 * 3600 * 1000;
const MAX_KEPT_BYTES = 256 * 1024 * 1024;
const AROUND_MATCH = 200;

export async function fitResult(text: string, parts: Parts): Promise<string> {
  if (text.length <= MIN_PAGE) return text;
  const size = await pageSize(parts);
  if (text.length <= size) return text;
  // Masked while whole: a page may end in the middle of a secret.
  const masked = parts.runtime.secrets.mask(text);
  const id = hash("sha256", masked).slice(0, 16);
  const folder = folderOf(parts);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await prune(folder, parts.runtime.now());
  await writeFile(join(folder, id), masked, { mode: 0o600 });
  return page(masked, id, 0, size);
}

export function readResultTool(parts: Parts): Tool {
  return {
    schema: {
      name: "read_result",
      description: "Read on in a tool result that was cut, or find text in it.",
      parameters: {
        type: "object",
        properties: { id: { type: "string" }, offset: { type: "integer" }, find: { type: "string" } },
        required: ["id"],
      },
    },
    readOnly: true,
    verdict: "allow",
    async run({ id, offset, find }) {
      const isId = typeof id === "string" && /^[\da-f]{16}$/.test(id);
      const text = isId ? await readFile(join(folderOf(parts), id), "utf8").catch(() => undefined) : undefined;
      if (!isId || text === undefined) {
        throw new TalariaError("unknown_result", "No result is kept under that id.", { hint: "Call its tool again." });
      }
      const start = Math.min(Math.max(0, Math.floor(Number(offset)) || 0), text.length);
      const size = await pageSize(parts);
      return {
        text: typeof find === "string" && find ? matches(text, find, start, size) : page(text, id, start, size),
      };
    },
  };
}

/** In characters: about a quarter of the model's window at most. */
async function pageSize({ models }: Parts): Promise<number> {
  const facts = await models.facts().catch(() => undefined);
  return Math.max(MIN_PAGE, Math.min(MAX_PAGE, facts?.contextLength ?? MAX_PAGE));
}

function page(text: string, id: string, start: number, size: number): string {
  const piece = text.slice(start, start + size).replace(/[\uD800-\uDBFF]$/, "");
  const end = start + piece.length;
  if (end >= text.length) return `${piece}\n[End of the result.]`;
  const next = `read_result with id "${id}" and offset ${end}, or with find`;
  return `${piece}\n[Cut at character ${end} of ${text.length}. For more, call ${next}.]`;
}

function matches(text: string, find: string, start: number, size: number): string {
  const pattern = new RegExp(RegExp.escape(find.slice(0, AROUND_MATCH)), "gi");
  let found = "";
  pattern.lastIndex = start;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (found.length >= size) return `${found}[More matches follow from offset ${match.index}.]`;
    const from = Math.max(0, match.index - AROUND_MATCH);
    pattern.lastIndex += AROUND_MATCH;
    found += `[At offset ${from}] ${text.slice(from, pattern.lastIndex + match[0].length)}\n`;
  }
  return found || "That text is not in the result.";
}

function folderOf({ runtime }: Parts): string {
  return join(runtime.home, "cache/results");
}

/** Keeps the newest, within an age and a total size. */
async function prune(folder: string, now: number): Promise<void> {
  const paths = (await readdir(folder)).map((name) => join(folder, name));
  const files = await Promise.all(
    paths.map(async (path) => ({ path, facts: await stat(path).catch(() => undefined) })),
  );
  let total = 0;
  for (const { path, facts } of files.sort((a, b) => (b.facts?.mtimeMs ?? 0) - (a.facts?.mtimeMs ?? 0))) {
    total += facts?.size ?? 0;
    if (total > MAX_KEPT_BYTES || now - (facts?.mtimeMs ?? now) > KEPT_MS) await rm(path, { force: true });
  }
}
