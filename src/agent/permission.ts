import { isHooked } from "../config/hooks.ts";
import type { Decision } from "../mcp/governance.ts";
import { explain } from "../runtime/errors.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { Ruling, Tool } from "./tool.ts";
import type { Turn } from "./turn.ts";

export interface Action {
  tool: string;
  arguments: JsonObject;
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

/** The one policy point of the agent. Returns why the call may not run, in words for the model, or undefined. */
export async function refusalOf(turn: Turn, key: string, tool: Tool, args: JsonObject): Promise<string | undefined> {
  const { person } = turn;
  const ruling = await rulingOn(turn, tool, args);
  if (ruling.verdict === "allow") return undefined;
  if (ruling.verdict === "block") return `Not run: ${ruling.reason ?? `the owner has blocked ${tool.schema.name}.`}`;
  const name = ruling.grant ?? tool.schema.name;
  if (await person.hasGranted(name)) return undefined;
  if (!person.present) return `Not run: ${name} needs a person's approval, and there is nobody to ask here. Say so.`;

  const decision = await person.approve(key, { tool: name, arguments: { ...args, ...ruling.details } });
  if (decision === undefined) return "Not run: nobody approved it in time. Do not try again unless you are asked to.";
  if (decision === "deny") return "Not run: the person refused. Do not try to do it in another way.";
  if (decision === "always") await person.grant(name);
  return undefined;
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
