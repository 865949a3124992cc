// What a tool says about its own effects.
import type { Tool } from "./service.ts";

/** A tool that claims to be both read-only and destructive is taken at its worse word. */
export function isReadOnly(tool: Tool): boolean {
  return tool.annotations?.readOnlyHint === true && !isDestructive(tool);
}

export function isDestructive(tool: Tool): boolean {
  return tool.annotations?.destructiveHint === true;
}

/** Whether a verdict that was reached on `before` may be too lenient for `now`. */
export function isRiskier(now: Tool, before: Tool): boolean {
  return (isReadOnly(before) && !isReadOnly(now)) || (isDestructive(now) && !isDestructive(before));
}
