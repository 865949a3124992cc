// Brings the files of a Hermes home over. A file that the new home already has is never overwritten.
import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { joinEntries, readEntries } from "../agent/memory/entries.ts";
import { saveVariable } from "../config/env-file.ts";
import { explain } from "../runtime/errors.ts";
import { readText, writePrivateFile } from "../runtime/files.ts";
import type { Move } from "./move.ts";

const COPIED = ["config.yaml", "SOUL.md", "skills", "scripts", "mcp-tokens"];
const MEMORIES = ["memories/MEMORY.md", "memories/USER.md"];
const LEFT_BEHIND = {
  "auth.json": "logins to model providers. Give Talaria an API key, or a proxy such as CLIProxyAPI.",
  plugins: "Hermes plugins are Python, and do not run here.",
  hooks: "event hooks do not run here.",
  profiles: "each profile is a home of its own. Import it with --home set to another folder.",
  "gateway.json": "move what it sets to config.yaml.",
};

export function importFiles(move: Move): void {
  for (const name of COPIED) for (const file of filesUnder(move, name, [])) attempt(move, file, () => copy(move, file));
  attempt(move, ".env", () => mergeVariables(move));
  for (const file of MEMORIES) attempt(move, file, () => mergeMemory(move, file));
  const elsewhere = move.source === move.runtime.home ? {} : { workspace: "copy it, or set terminal.cwd to it." };
  for (const [name, reason] of Object.entries({ ...LEFT_BEHIND, ...elsewhere })) {
    if (!filesUnder(move, name, []).next().done) move.left.push(`${name}: ${reason}`);
  }
}

function attempt(move: Move, file: string, work: () => void): void {
  try {
    work();
  } catch (error) {
    move.left.push(`${file}: ${explain(error)}`);
  }
}

/** Links are followed, as dotfile managers make many. Hidden entries are Hermes's own bookkeeping. */
function* filesUnder(move: Move, name: string, above: string[]): Generator<string> {
  const path = join(move.source, name);
  if (!existsSync(path)) return;
  if (statSync(path).isFile()) return yield name;
  if (!statSync(path).isDirectory() || above.includes(realpathSync(path))) return;
  let entries: string[] = [];
  attempt(move, name, () => (entries = readdirSync(path)));
  for (const entry of entries.filter((each) => !each.startsWith(".") && each !== "__pycache__")) {
    yield* filesUnder(move, join(name, entry), [...above, realpathSync(path)]);
  }
}

function copy(move: Move, file: string): void {
  const [from, to] = [join(move.source, file), join(move.runtime.home, file)];
  const content = readFileSync(from);
  if (existsSync(to)) {
    if (!readFileSync(to).equals(content)) move.left.push(`${file}: this home has another, which is kept.`);
    return;
  }
  move.carried.files.push(file);
  if (move.dryRun) return;
  writePrivateFile(to, content);
  if (statSync(from).mode & 0o100 && !file.startsWith("mcp-tokens")) chmodSync(to, 0o700);
}

function mergeVariables(move: Move): void {
  const read = (folder: string): NodeJS.Dict<string> => parseEnv(readText(join(folder, ".env")) ?? "");
  const ours = read(move.runtime.home);
  for (const [name, value] of Object.entries(read(move.source))) {
    if (!value || ours[name] === value) continue;
    if (ours[name]) {
      move.left.push(`.env: this home has another ${name}, which is kept.`);
      continue;
    }
    attempt(move, ".env", () => {
      if (!move.dryRun) saveVariable(move.runtime.home, name, value);
      move.carried.variables++;
    });
  }
}

function mergeMemory(move: Move, file: string): void {
  const path = join(move.runtime.home, file);
  const ours = readEntries(path);
  const added = readEntries(join(move.source, file)).filter((entry) => !ours.includes(entry));
  move.carried.memories += added.length;
  if (added.length > 0 && !move.dryRun) writePrivateFile(path, joinEntries([...ours, ...added]));
}
