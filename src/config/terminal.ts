// The workspace, the commands that run in it, and delegation.
import { dirname, relative, resolve, sep } from "node:path";
import type * as z from "zod";
import { expandTilde } from "../runtime/files.ts";
import { amount, choice, section, text, textList } from "./fields.ts";
import type { YamlFile } from "./yaml-file.ts";

/** Hermes's ways to say that no folder was chosen. */
const UNCHOSEN = new Set([".", "./", "auto", "cwd"]);
/** The home itself, and its folders that hold secrets, data, or what runs outside the sandbox. */
const RESERVED = new Set(["", "cache", "cron", "logs", "mcp-tokens", "memories", "scripts", "skills"]);

const count = amount.refine((value) => Number.isInteger(value) && value > 0, "expected a whole number above 0");

export const terminalKeys = {
  terminal: section({
    backend: text.transform((name) => name.toLowerCase()).default("local"),
    cwd: text.default("."),
    timeout: amount.default(180),
    env_passthrough: textList.default([]),
    network: choice(["off", "ask", "on"], "on").default("ask"),
  }),
  tool_output: section({
    max_bytes: count.default(50_000),
    max_lines: count.default(2000),
    max_line_length: count.default(2000),
  }),
  delegation: section({
    model: text.optional(),
    provider: text.optional(),
    max_iterations: count.default(50),
    max_concurrent_children: count.default(3),
    max_spawn_depth: amount.default(1),
    child_timeout_seconds: amount.default(0),
  }),
};

type Keys = { terminal: z.output<typeof terminalKeys.terminal> };

/** The absolute path of the workspace, which may not exist yet. */
export function workspaceOf(home: string, { terminal }: Keys): string {
  const chosen = chosenFolder(home, { terminal });
  return chosen === undefined || isReserved(home, chosen) ? resolve(home, "workspace") : chosen;
}

export function checkTerminal({ terminal }: Keys, path: string, file: YamlFile): void {
  if (terminal.backend !== "local") {
    file.warn(
      ["terminal", "backend"],
      `${terminal.backend} is not supported, so the terminal and file tools are off. Set it to local to run them in Talaria's sandbox.`,
    );
  }
  const chosen = chosenFolder(dirname(path), { terminal });
  if (chosen !== undefined && isReserved(dirname(path), chosen))
    file.warn(["terminal", "cwd"], "this folder holds Talaria's own files, so the home's workspace folder is used.");
}

/** With another backend, `cwd` names a folder of another machine. */
function chosenFolder(home: string, { terminal: { backend, cwd } }: Keys): string | undefined {
  return backend !== "local" || UNCHOSEN.has(cwd) ? undefined : resolve(home, expandTilde(cwd));
}

function isReserved(home: string, folder: string): boolean {
  const [first = ""] = relative(home, folder).split(sep);
  return RESERVED.has(first.toLowerCase());
}
