// MEMORY.md and USER.md: plain text, with a line that holds only `§` between entries.
import { join } from "node:path";
import type { Config } from "../../config/load.ts";
import { readText } from "../../runtime/files.ts";

const SEPARATOR = "\n§\n";

export interface Notebook {
  target: "memory" | "user";
  title: string;
  path: string;
  /** In characters. */
  limit: number;
}

/** Those that the settings leave on. */
export function notebooks(home: string, { memory }: Config): Notebook[] {
  const pathOf = (name: string): string => join(home, "memories", name);
  const all: (Notebook | false)[] = [
    memory.memory_enabled && {
      target: "memory",
      title: "Your notes",
      path: pathOf("MEMORY.md"),
      limit: memory.memory_char_limit,
    },
    memory.user_profile_enabled && {
      target: "user",
      title: "About the user",
      path: pathOf("USER.md"),
      limit: memory.user_char_limit,
    },
  ];
  return all.filter((notebook) => notebook !== false);
}

export function splitEntries(text: string): string[] {
  const entries = text.replaceAll("\r\n", "\n").split(/^[ \t]*§[ \t]*$/m);
  return [...new Set(entries.map((entry) => entry.trim()).filter(Boolean))];
}

export function readEntries(path: string): string[] {
  return splitEntries(readText(path) ?? "");
}

export function joinEntries(entries: string[]): string {
  return entries.join(SEPARATOR);
}

export function sizeOf(entries: string[]): number {
  return Array.from(joinEntries(entries)).length;
}

export function usageOf(entries: string[], limit: number): string {
  return `${sizeOf(entries)}/${limit} characters`;
}
