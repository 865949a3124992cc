import { isHooked } from "../config/hooks.ts";
import type { Decision } from "../mcp/governance.ts";
import { explain } from "../runtime/errors.ts";
import { canonicalJson, type JsonObject } from "../runtime/json.ts";
import type { Ruling, Tool } from "./tool.ts";
import type { Turn } from "./turn.ts";

export interface Action {
  tool: string;
  arguments: JsonObject;
  /** What matters is its content, so "always" is not offered. */
  onceOnly?: boolean;
}

/** Whoever the turn works for. A question asked again under the same key, after a restart, is the same question. */
export interface Person {
  /** False when nobody is there to answer. */
  present: boolean;
  approve(key: string, action: Action, withdrawn?: AbortSignal): Promise<Decision | undefined>;
  ask(key: string, question: string, choices: string[], withdrawn?: AbortSignal): Promise<string | undefined>;
  hasGranted(tool: string): Promise<boolean>;
  grant(tool: string): Promise<void>;
}

/** `refusal` says why a call may not run, in words for the model. `approved` says that the person saw it and agreed. */
export interface Permission {
  refusal?: string;
  approved?: boolean;
}

/** The one policy point of the agent. */
export async function permissionFor(turn: Turn, key: string, tool: Tool, args: JsonObject): Promise<Permission> {
  const { person } = turn;
  const ruling = await rulingOn(turn, tool, args);
  if (ruling.verdict === "allow") return {};
  if (ruling.verdict === "block") return notRun(ruling.reason ?? `the owner has blocked ${tool.schema.name}.`);
  const name = ruling.grant ?? tool.schema.name;
  if (await person.hasGranted(name)) return {};
  if (!person.present) return notRun(`${name} needs a person's approval, and there is nobody to ask here. Say so.`);

  const decision = await person.approve(key, { tool: name, arguments: { ...args, ...ruling.details } });
  if (decision === undefined) return notRun("nobody approved it in time. Do not try again unless you are asked to.");
  if (decision === "deny") return notRun("the person refused. Do not try to do it in another way.");
  if (decision === "always") await person.grant(name);
  return { approved: true };
}

/** Whether a hub asks about the call itself, made directly or by its path, rather than about a step of a script. */
export function isSameAction(asked: Action, args: JsonObject): boolean {
  const given = args.path === asked.tool ? (args.arguments ?? {}) : args;
  return canonicalJson(given) === canonicalJson(asked.arguments);
}

function notRun(reason: string): Permission {
  return { refusal: `Not run: ${reason}` };
}

async function rulingOn(turn: Turn, tool: Tool, args: JsonObject): Promise<Ruling> {
  if (isHooked(turn.config, [tool.schema.name, ...(tool.aliases ?? [])])) {
    return {
      verdict: "block",
      reason: "a pre_tool_call hook in config.yaml guards this tool, and Talaria runs no hooks.",
    };
  }
  try {
    return (await tool.judge?.(args, turn)) ?? { verdict: tool.verdict };
  } catch (error) {
    turn.signal.throwIfAborted();
    return { verdict: "block", reason: explain(error) };
  }
}
