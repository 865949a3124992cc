// One running command. Whatever it starts ends with it, and with Talaria, even after `kill -9`.
import { spawn, type ChildProcess } from "node:child_process";
import type { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { explain } from "../../runtime/errors.ts";
import type { Env } from "../../runtime/runtime.ts";
import { printable } from "../../runtime/text.ts";
import { timerMs } from "../../runtime/time.ts";

const MAX_OUTPUT_BYTES = 100_000_000;
/** How long output is still awaited once the command has ended, from whatever it left running. */
const LINGER_MS = 2000;

// Descriptor 3 is a line to Talaria. When it closes, for any reason, the process group is killed. The exit status comes
// back over it. Output passes through `cat` because /dev/stderr can be opened on a pipe, but not on Node's sockets.
const WRAPPER = `{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &
{ "$@" 2>&1 3>&-; echo $? >&3; } | command -p cat`;

export interface Launch {
  /** The program and its arguments. */
  words: string[];
  folder: string;
  env: Env;
  seconds: number;
  takesInput: boolean;
  /** Of the output, the first and the last half of this many bytes are kept. */
  keptBytes: number;
}

export class Command {
  /** How it ended, in words for the model. Undefined while it runs. */
  ending: string | undefined;
  exitCode: number | undefined;
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #half: number;
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #total = 0;
  #stopped: string | undefined;

  constructor({ words, folder, env, seconds, takesInput, keptBytes }: Launch) {
    this.#half = Math.ceil(keptBytes / 2);
    const child = (this.#child = spawn("/bin/sh", ["-c", WRAPPER, "sh", ...words], {
      cwd: folder,
      env,
      detached: true,
      stdio: [takesInput ? "pipe" : "ignore", "pipe", "ignore", "pipe"],
    }));
    let timer = setTimeout(() => this.stop(`Stopped after ${seconds} s, its time limit.`), timerMs(seconds));
    child.stdin?.on("error", () => {});
    child.stdout?.on("data", (chunk: Buffer) => this.#keep(chunk));
    child.on("error", (error) => this.stop(`Could not start: ${explain(error)}.`));
    child.on("exit", () => this.#kill());
    (child.stdio[3] as Readable | undefined)
      ?.on("error", () => {})
      .once("data", (status: Buffer) => {
        this.exitCode = Number(status.toString());
        clearTimeout(timer);
        timer = setTimeout(() => this.stop(`Exit code ${this.exitCode}. What it left running was ended.`), LINGER_MS);
      });
    this.ended = new Promise((resolve) => {
      child.on("close", () => {
        clearTimeout(timer);
        this.ending = this.#stopped ?? (this.exitCode === undefined ? "Killed." : `Exit code ${this.exitCode}.`);
        resolve();
      });
    });
  }

  stop(reason: string): void {
    if (this.ending !== undefined || this.#stopped !== undefined) return;
    this.#stopped = reason;
    if (this.#child.exitCode === null && this.#child.signalCode === null) this.#kill();
    // A program that left the group may still hold the other ends.
    for (const stream of this.#child.stdio) stream?.destroy();
  }

  /** False if it reads no more. */
  write(data: string): boolean {
    const { stdin } = this.#child;
    if (!stdin?.writable || stdin.writableNeedDrain) return false;
    stdin.write(data);
    return true;
  }

  closeInput(): void {
    this.#child.stdin?.end();
  }

  /** How many bytes it has printed. */
  get printed(): number {
    return this.#total;
  }

  /** What it has printed from byte `from` on. */
  output(from = 0): string {
    const tailStart = this.#total - this.#tail.length;
    const head = this.#head.subarray(from);
    const missing = tailStart - Math.max(from, this.#head.length);
    const gap = Buffer.from(missing > 0 ? `\n[${missing} bytes left out]\n` : "");
    const text = Buffer.concat([head, gap, this.#tail.subarray(Math.max(0, from - tailStart))]).toString();
    return printable(stripVTControlCharacters(text).replace(/\r\n?/g, "\n")).trimEnd();
  }

  #keep(chunk: Buffer): void {
    const room = this.#half - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(room)]).subarray(-this.#half);
    this.#total += chunk.length;
    if (this.#total > MAX_OUTPUT_BYTES) this.stop("Stopped after 100 MB of output. Send it to a file.");
  }

  #kill(): void {
    try {
      if (this.#child.pid !== undefined) process.kill(-this.#child.pid, "SIGKILL");
    } catch {
      // Nothing of the group is left.
    }
  }
}
