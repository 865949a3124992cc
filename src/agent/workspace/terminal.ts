// `terminal` and `process`: who must approve a command, where it runs, and the ones that go on in the background.
import { randomBytes } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import * as z from "zod";
import { amount, choice, flag } from "../../config/fields.ts";
import type { Config } from "../../config/load.ts";
import { baseEnvironment } from "../../mcp/client/process-group.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { shorten } from "../../runtime/text.ts";
import { timerMs, unlessAborted, within } from "../../runtime/time.ts";
import { parseArguments } from "../arguments.ts";
import type { Ruling, ToolContext, ToolResult } from "../tool.ts";
import type { Turn } from "../turn.ts";
import { boundsOf, locate } from "./bounds.ts";
import { Command } from "./command.ts";
import { denyingRule } from "./deny.ts";
import { findSandbox, SANDBOX_VARIABLES, sandboxArguments } from "./sandbox.ts";

const MAX_FOREGROUND_SECONDS = 600;
const MAX_BACKGROUND_SECONDS = 24 * 3600;
const MAX_RUNNING = 16;
const MAX_REMEMBERED = 64;
const SHELL = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";

const Run = z.object({
  command: z.string("expected a command").trim().min(1, "expected a command").max(30_000, "put it in a file instead"),
  background: flag.default(false),
  timeout: amount.default(0),
  workdir: z.string("expected a folder").default("."),
  network: flag.default(false),
});
const Manage = z.object({
  action: choice(["list", "poll", "log", "wait", "kill", "write", "submit", "close"]),
  session_id: z.string("expected an id").default(""),
  data: z.string("expected text").default(""),
  timeout: amount.default(0),
});

/** How far a command can reach. */
type Reach = "workspace" | "network" | "unsandboxed";

interface Background {
  command: Command;
  text: string;
  conversation: string;
  reach: Reach;
  /** How much of its output the model has seen. */
  seen: number;
}

export class Terminal {
  readonly #background = new Map<string, Background>();
  #sandbox: Promise<string | undefined> | undefined;

  async judgeRun(args: JsonObject, turn: Turn): Promise<Ruling> {
    const { command, network } = parseArguments(Run, args);
    return rulingOn(command, await this.#reachOf(network, turn), turn.config);
  }

  /** What is typed into a process may be a command too. */
  judgeManage(args: JsonObject, turn: Turn): Ruling {
    const { action, session_id, data } = parseArguments(Manage, args);
    if (action !== "write" && action !== "submit") return { verdict: "allow" };
    const { reach, text } = this.#find(session_id, turn);
    const ruling = rulingOn(data, reach, turn.config);
    return ruling.verdict === "ask" ? { ...ruling, details: { typed_into: text } } : ruling;
  }

  async run(args: JsonObject, { turn, signal }: ToolContext): Promise<ToolResult> {
    const asked = parseArguments(Run, args);
    const reach = await this.#reachOf(asked.network, turn);
    const sandbox = await this.#sandbox;
    signal.throwIfAborted();
    if (asked.background) this.#makeRoom();
    const command = launch(asked, sandbox, reach, turn);
    if (asked.background) {
      const id = `proc_${randomBytes(4).toString("hex")}`;
      this.#background.set(id, {
        command,
        text: asked.command,
        conversation: turn.origin.conversation,
        reach,
        seen: 0,
      });
      return { text: `Started, with session_id ${id}. You are not told when it ends: use process.` };
    }
    try {
      await unlessAborted(signal, command.ended);
    } finally {
      command.stop("Stopped.");
    }
    return { text: report(command, 0), isError: command.exitCode !== 0 };
  }

  async manage(args: JsonObject, { turn, signal }: ToolContext): Promise<ToolResult> {
    const { action, session_id, data, timeout } = parseArguments(Manage, args);
    if (action === "list") {
      const lines = [...this.#background]
        .filter(([, { conversation }]) => conversation === turn.origin.conversation)
        .map(([id, { command, text }]) => `${id} [${command.ending ?? "Running."}] ${shorten(text, 100)}`);
      return { text: lines.join("\n") || "No background processes." };
    }
    const entry = this.#find(session_id, turn);
    const { command } = entry;
    if (action === "write" || action === "submit") {
      const isTaken = command.write(action === "submit" ? `${data}\n` : data);
      return isTaken ? { text: "Written." } : { text: "It is not reading its input.", isError: true };
    }
    if (action === "close") command.closeInput();
    if (action === "kill") command.stop("Killed.");
    if (action === "kill" || action === "wait")
      await within(timerMs(foregroundSeconds(timeout, turn.config)), unlessAborted(signal, command.ended));
    const text = report(command, action === "log" ? 0 : entry.seen);
    entry.seen = command.printed;
    return { text };
  }

  /** Ends the background processes of a conversation, and counts them. */
  stop(conversation: string): number {
    const running = [...this.#background.values()].filter(
      (entry) => entry.conversation === conversation && entry.command.ending === undefined,
    );
    for (const { command } of running) command.stop("Stopped by the person.");
    return running.length;
  }

  close(): void {
    for (const { command } of this.#background.values()) command.stop("Stopped with Talaria.");
  }

  async #reachOf(wantsNetwork: boolean, { runtime, config }: Turn): Promise<Reach> {
    this.#sandbox ??= findSandbox(runtime, boundsOf(runtime.home, config));
    if ((await this.#sandbox) === undefined) return "unsandboxed";
    return wantsNetwork || config.terminal.network === "on" ? "network" : "workspace";
  }

  #find(id: string, { origin }: Turn): Background {
    const entry = this.#background.get(id);
    if (entry?.conversation === origin.conversation) return entry;
    throw new TalariaError("process_unknown", `This conversation has no process "${shorten(id, 40)}".`, {
      hint: "Processes end when Talaria restarts. action=list shows the rest.",
    });
  }

  #makeRoom(): void {
    const finished = [...this.#background].filter(([, { command }]) => command.ending !== undefined);
    if (this.#background.size - finished.length >= MAX_RUNNING)
      throw new TalariaError("limit", `${MAX_RUNNING} background processes are running.`, { hint: "Kill one first." });
    for (const [id] of finished.slice(0, -MAX_REMEMBERED)) this.#background.delete(id);
  }
}

function rulingOn(command: string, reach: Reach, { approvals, terminal }: Config): Ruling {
  const rule = denyingRule(approvals.deny, command);
  if (rule !== undefined) return { verdict: "block", reason: `the owner forbids "${rule}". Do not work around it.` };
  if (reach === "network" && terminal.network === "off")
    return { verdict: "block", reason: "the owner has switched off the network for commands (terminal.network)." };
  if (reach === "unsandboxed" && terminal.network === "off")
    return {
      verdict: "block",
      reason: "terminal.network is off, and only a sandbox can enforce that. There is none here.",
    };
  const isAllowed = { workspace: true, network: terminal.network === "on", unsandboxed: approvals.mode === "off" };
  return isAllowed[reach] ? { verdict: "allow" } : { verdict: "ask", grant: `terminal:${reach}` };
}

function launch(
  asked: z.output<typeof Run>,
  sandbox: string | undefined,
  reach: Reach,
  { runtime, config, origin }: Turn,
): Command {
  const bounds = boundsOf(runtime.home, config);
  const folder = locate(bounds, asked.workdir);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new TalariaError("invalid_arguments", `workdir: ${asked.workdir} is not a folder.`);
  const passed = Object.fromEntries(config.terminal.env_passthrough.map((name) => [name, runtime.env[name]]));
  const base = sandbox ? { ...SANDBOX_VARIABLES, LANG: "C.UTF-8" } : baseEnvironment();
  const around = sandbox ? [sandbox, ...sandboxArguments(runtime.home, bounds, folder, reach === "network")] : [];
  // Nobody can reach a run's conversation again, so what a recurring job left would pile up.
  const runSeconds = origin.address.channel === "cron" ? config.cron.run_timeout_seconds : 0;
  return new Command({
    words: [...around, SHELL, "-c", asked.command],
    folder: sandbox ? "/" : folder,
    env: { ...base, TERM: "dumb", TZ: config.timezone, ...passed },
    seconds: asked.background
      ? Math.min(asked.timeout || Infinity, runSeconds || Infinity, MAX_BACKGROUND_SECONDS)
      : foregroundSeconds(asked.timeout, config),
    takesInput: asked.background,
    keptBytes: config.tool_output.max_bytes,
  });
}

/** The model may ask for more than the owner's default, up to a cap. */
function foregroundSeconds(asked: number, { terminal: { timeout } }: Config): number {
  return Math.min(asked || timeout || Infinity, Math.max(timeout, MAX_FOREGROUND_SECONDS));
}

function report(command: Command, from: number): string {
  return [command.output(from), `[${command.ending ?? "Still running."}]`].filter(Boolean).join("\n");
}
