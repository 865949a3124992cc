// The example's set-up, as its README gives it.
import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

const EXAMPLE = join(import.meta.dirname, "..");
export const BIN = join(EXAMPLE, "../../bin/talaria.js");

/** Runs a shell line in the example's folder, where `talaria` is this checkout's, and returns what it prints. */
export async function shell(env, line, ...args) {
  const script = `talaria() { "$NODE" "$BIN" "$@"; }; ${line}`;
  const options = { cwd: EXAMPLE, env: { ...env, NODE: process.execPath, BIN } };
  return (await promisify(execFile)("sh", ["-c", script, "sh", ...args], options)).stdout.trim();
}

/** `env` names the home and the hub file's variables. `jobArguments` are those of evening-job.sh. */
export async function setUp(env, jobArguments) {
  const applied = await shell(env, "talaria hub apply hub.yaml");
  cpSync(join(EXAMPLE, "skills"), join(env.TALARIA_HOME, "skills"), { recursive: true });
  return `${applied}\n${await shell(env, ". ./evening-job.sh", ...jobArguments)}`;
}
