import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, dirname, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import { codeOf, explain, type TalariaError } from "../../runtime/errors.ts";
import { parseJson } from "../../runtime/json.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { shorten } from "../../runtime/text.ts";
import { within } from "../../runtime/time.ts";
import { readLines } from "../lines.ts";
import { expandPath, expandPlaceholders } from "./placeholders.ts";
import { adoptGroup, baseEnvironment, endGroup } from "./process-group.ts";
import { MAX_MESSAGE_BYTES, messagesIn, outcomeUnknown, tooLarge, unavailable } from "./transport.ts";
import type { Outgoing, Receiver, Transport } from "./transport.ts";

const KEPT_OUTPUT = 16_384;
const SHOWN_LINES = 15;
/** How long a child gets to leave by itself once its input is closed. */
const FAREWELL_MS = 800;
/** How long the pipes get to empty after an exit. A grandchild may hold them open for good. */
const DRAIN_MS = 250;

/** A child process in a group of its own, which speaks one JSON message a line. */
export class StdioTransport implements Transport {
  readonly hasStreams = false;
  readonly #name: string;
  readonly #settings: McpServerSettings;
  readonly #runtime: Runtime;
  #child: ChildProcessWithoutNullStreams | undefined;
  #exited: Promise<unknown> = Promise.resolve();
  #output = "";

  constructor(name: string, settings: McpServerSettings, runtime: Runtime) {
    this.#name = name;
    this.#settings = settings;
    this.#runtime = runtime;
  }

  async open(receiver: Receiver): Promise<void> {
    const child = await this.#spawn();
    const drained = new Promise((done) => child.once("close", done));
    this.#exited = new Promise((done) => child.once("exit", done));
    void this.#exited.then(() => within(DRAIN_MS, drained)).then(() => receiver.lost(this.#exitProblem(child)));
    // A write to a child that has gone fails, and its exit tells why.
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#remember(text));
    if (this.#runtime.log.level === "debug") {
      createInterface(child.stderr).on("line", (line) =>
        this.#runtime.log.debug({ server: this.#name, line }, "An MCP server printed a line."),
      );
    }
    readLines(child.stdout, MAX_MESSAGE_BYTES, (bytes) => {
      if (!bytes) return receiver.lost(tooLarge(this.#name));
      const line = bytes.toString();
      const messages = messagesIn(parseJson(line));
      if (messages.length === 0) this.#remember(`${line}\n`);
      for (const message of messages) receiver.receive(message);
    });
  }

  async send(message: Outgoing): Promise<void> {
    this.#child?.stdin.write(`${JSON.stringify(message)}\n`);
  }

  lastOutput(): string {
    const lines = this.#runtime.secrets.mask(this.#output).split(/[\r\n]+/);
    // The first line may have been cut in the middle of a secret.
    const whole = lines.slice(this.#output.length < KEPT_OUTPUT ? 0 : 1).filter((line) => line.trim() !== "");
    const shown = whole.slice(-SHOWN_LINES).map((line) => `\n  ${shorten(line, 300)}`);
    return shown.length === 0 ? "" : `\nIts last output:${shown.join("")}`;
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (child?.pid === undefined) return;
    child.stdin.end();
    await within(FAREWELL_MS, this.#exited);
    await endGroup(child.pid);
    child.stdout.destroy();
    child.stderr.destroy();
  }

  async #spawn(): Promise<ChildProcessWithoutNullStreams> {
    const command = expandPath(this.#settings.command ?? "");
    const cwd = this.#settings.cwd && expandPath(this.#settings.cwd);
    const env = baseEnvironment();
    for (const [name, value] of Object.entries(this.#settings.env)) env[name] = expandPlaceholders(value);
    // A launcher such as npx looks for its interpreter on the PATH, and that usually lies beside it.
    if (command.includes("/")) env.PATH = [dirname(resolve(cwd ?? "", command)), env.PATH ?? []].flat().join(delimiter);
    if (cwd && !existsSync(cwd)) {
      throw unavailable(`The folder ${cwd} of the server ${this.#name} does not exist.`, "Correct its cwd.");
    }
    try {
      const child = (this.#child = spawn(command, this.#settings.args.map(expandPath), { cwd, env, detached: true }));
      if (child.pid !== undefined) adoptGroup(child.pid);
      await once(child, "spawn");
      return child;
    } catch (error) {
      throw spawnProblem(this.#name, command, error);
    }
  }

  #remember(text: string): void {
    this.#output = (this.#output + text).slice(-KEPT_OUTPUT);
  }

  #exitProblem({ exitCode, signalCode }: ChildProcessWithoutNullStreams): TalariaError {
    const how = signalCode ? `was ended by ${signalCode}` : `exited with code ${exitCode}`;
    const hint = /permission denied|EACCES/i.test(this.#output.slice(-2000))
      ? "It lacks a permission: check what the user that runs Talaria may read and run."
      : "Check its args and env, and try its command by hand.";
    return outcomeUnknown(`The server ${this.#name} ${how}.`, hint + this.lastOutput());
  }
}

function spawnProblem(server: string, command: string, error: unknown): TalariaError {
  const start = `Cannot start the server ${server}:`;
  if (codeOf(error) === "EACCES") {
    const hint =
      "Make it executable (chmod +x) for the user that runs Talaria, or name its interpreter as the command.";
    return unavailable(`${start} no permission to run ${command}.`, hint);
  }
  if (codeOf(error) !== "ENOENT") return unavailable(`${start} ${explain(error)}.`, "Check its command, args and env.");
  if (command.includes("/") && existsSync(command)) {
    return unavailable(`${start} the interpreter of ${command} was not found.`, "Check the file's first line.");
  }
  if (/^(https?:|www\.|[\w.-]+:\d+|\w[\w-]*(\.[\w-]+)+\/)/i.test(command)) {
    const hint = "An address is a url, and starts with https:// or http://.";
    return unavailable(`${start} ${command} is not a program.`, hint);
  }
  const hint = /\s/.test(command)
    ? "Put only the program in command, and the rest in args."
    : "Install it, or give its full path as the command.";
  return unavailable(`${start} ${command} ${command.includes("/") ? "does not exist" : "is not on the PATH"}.`, hint);
}
