// A tool's path is `<integration>.<tool>`. Executor's `<integration>.org.<connection>.<tool>` means the same.
import { globMatcher } from "../runtime/text.ts";
import type { ToolEntry } from "./integration.ts";

const EXECUTOR_PATH = /^([^.]+)\.(?:org|user)\.[^.]+\.(.+)$/;
const EXECUTOR_PATTERN = /^([^.]+)\.(?:org|user|\*)\.[^.]+\.(.+)$/;

/** The paths that `typed` may stand for, the most literal first. */
export function readingsOf(typed: string): string[] {
  const spellings = typed.startsWith("tools.") ? [typed, typed.slice("tools.".length)] : [typed];
  return spellings.flatMap((path) => (EXECUTOR_PATH.test(path) ? [path, path.replace(EXECUTOR_PATH, "$1.$2")] : path));
}

/** The paths by which patterns name a tool: those that were written for Executor know it by its alias. */
export function pathsOf({ path, integration, alias }: ToolEntry): string[] {
  return alias === undefined ? [path] : [path, `${integration}.${alias}`];
}

export function integrationOf(path: string): string {
  return path.split(".", 1)[0] ?? "";
}

/** Whether a pattern could match a tool of an integration, whatever its tools turn out to be. */
export function mayName(pattern: string, integration: string): boolean {
  const [head = "", rest] = pattern.toLowerCase().split("*", 2);
  const start = `${integration.toLowerCase()}.`;
  return head.startsWith(start) || (rest !== undefined && start.startsWith(head));
}

/** Tests a tool, given all the paths that it goes by. */
export type PathMatcher = (paths: readonly string[]) => boolean;

/** Any one pattern is enough. Letter case is ignored, so that `*prune*` also covers `imagePrune`. */
export function pathMatcher(patterns: readonly string[]): PathMatcher {
  const forms = patterns.flatMap((pattern) => [pattern, pattern.replace(EXECUTOR_PATTERN, "$1.$2")]);
  const matchers = [...new Set(forms)].map((form) => globMatcher(form.toLowerCase()));
  return (paths) => paths.map((path) => path.toLowerCase()).some((path) => matchers.some((matches) => matches(path)));
}
