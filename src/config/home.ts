import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { expandTilde, readText } from "../runtime/files.ts";
import type { Env } from "../runtime/runtime.ts";

export function findHome(given: string | undefined): string {
  return resolve(expandTilde(given || process.env.TALARIA_HOME || join(homedir(), ".talaria")));
}

/** As in Hermes, the home's `.env` wins over exported variables. A variable left empty there is unset. */
export function readEnv(home: string): Env {
  const saved = Object.entries(parseEnv(readText(join(home, ".env")) ?? "")).filter(([, value]) => value !== "");
  return { ...process.env, ...Object.fromEntries(saved) };
}
