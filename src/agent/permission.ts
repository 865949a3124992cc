import type { Decision } from "../mcp/governance.ts";
import type { JsonObject } from "../runtime/json.ts";
import type { Tool } from "./tool.ts";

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
export async function refusalOf(
  person: Person,
  key: string,
  tool: Tool,
  args: JsonObject,
): Promise<string | undefined> {
  const { name } = tool.schema;
  if (tool.verdict === "block") return `Not run: the owner has blocked ${name}.`;
  if (tool.verdict === "allow" || (await person.hasGranted(name))) return undefined;
  if (!person.present) return `Not run: ${name} needs a person's approval, and there is nobody to ask here. Say so.`;

  const decision = await person.approve(key, { tool: name, arguments: args });
  if (decision === undefined) return "Not run: nobody approved it in time. Do not try again unless you are asked to.";
  if (decision === "deny") return "Not run: the person refused. Do not try to do it in another way.";
  if (decision === "always") await person.grant(name);
  return undefined;
}
