// Hermes can run a script before a tool call, and the script may refuse it. Talaria runs no hook, so what one guards is off.
import * as z from "zod";
import { section, text } from "./fields.ts";
import type { YamlFile } from "./yaml-file.ts";

const Hook = z.looseObject({ matcher: text.nullish() }).catch({});

export const hookKeys = {
  hooks: section({ pre_tool_call: z.preprocess((hooks) => [hooks].flat(), z.array(Hook)).default([]) }),
};

type Keys = { hooks: z.output<typeof hookKeys.hooks> };

/** Whether a hook guards a tool that goes by these names. */
export function isHooked({ hooks }: Keys, names: string[]): boolean {
  return hooks.pre_tool_call.some(({ matcher }) => names.some((name) => patternOf(matcher).test(name)));
}

export function checkHooks({ hooks }: Keys, file: YamlFile): void {
  if (hooks.pre_tool_call.length === 0) return;
  const guarded = hooks.pre_tool_call.map(({ matcher }) => matcher?.trim() || "every tool").join(", ");
  file.warn(
    ["hooks", "pre_tool_call"],
    `hooks do not run here, so the tools that they guard are blocked: ${guarded}. Remove a hook to use its tools.`,
  );
}

/** No matcher, or one that only Python can read, guards everything. */
function patternOf(matcher: string | null | undefined): RegExp {
  try {
    return new RegExp(`^(?:${matcher?.trim().replaceAll("__", "_") || ".*"})$`);
  } catch {
    return /^/;
  }
}
