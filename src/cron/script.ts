// A job's script is the owner's own code: a file of the home's `scripts` folder, run with no secret in its environment.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { adoptGroup, baseEnvironment, endGroup } from "../mcp/client/process-group.ts";
import { codeOf, TalariaError } from "../runtime/errors.ts";
import { expandTilde, readText } from "../runtime/files.ts";
import { timerMs, unlessAborted, within } from "../runtime/time.ts";

const SHELL_SCRIPT = /\.(ba)?sh$/i;
const MAX_OUTPUT = 100_000;
const SHOWN_OF_ERRORS = 1000;
/** How long output is waited for after the script has ended, as what it left running may hold its pipes. */
const LINGER_MS = 1000;

export function scriptPath(home: string, script: string): string {
  const folder = join(home, "scripts");
  const named = resolve(folder, expandTilde(script));
  const path = existsSync(named) ? realpathSync(named) : undefined;
  if (!path || !existsSync(folder) || !path.startsWith(realpathSync(folder) + sep) || !statSync(path).isFile()) {
    throw new TalariaError("script_not_found", `The script ${script} is not a file in ${folder}.`, {
      hint: "The owner must put it there; a link to another folder does not count.",
    });
  }
  if (SHELL_SCRIPT.test(path) && /^[^\n]*\r\n/.test(readText(path) ?? "")) {
    throw new TalariaError("script_unreadable", `The script ${script} has Windows line ends, which bash misreads.`, {
      hint: "Save it with LF line ends.",
    });
  }
  return path;
}

/** Returns what it printed. It ends with all that it started. */
export async function runScript(path: string, timeoutSeconds: number, signal: AbortSignal): Promise<string> {
  const program = SHELL_SCRIPT.test(path) ? "bash" : /\.[cm]?js$/i.test(path) ? process.execPath : "python3";
  const child = spawn(program, [path], {
    cwd: dirname(path),
    env: baseEnvironment(),
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  const closed = new Promise((resolve) => child.once("close", resolve));
  let [output, errors] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text: string) => (output += output.length > MAX_OUTPUT ? "" : text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => (errors = (errors + text).slice(-MAX_OUTPUT)));
  if (child.pid) adoptGroup(child.pid);
  try {
    const ended = await within(timerMs(timeoutSeconds), unlessAborted(signal, once(child, "exit")));
    if (!ended) throw new Error(`Its script was stopped after ${timeoutSeconds} s (cron.script_timeout_seconds).`);
    await within(LINGER_MS, closed);
    if (child.exitCode !== 0) {
      const how = child.signalCode ?? `status ${child.exitCode}`;
      throw new Error(`Its script ended with ${how}. ${(errors || output).trim().slice(-SHOWN_OF_ERRORS)}`.trim());
    }
    return output.length > MAX_OUTPUT ? `${output.slice(0, MAX_OUTPUT)}\n[The rest was cut.]` : output.trim();
  } catch (cause) {
    throw codeOf(cause) === "ENOENT" ? new Error(`Its script needs ${program}, which is not installed.`) : cause;
  } finally {
    if (child.pid) await endGroup(child.pid);
  }
}
