import { hash } from "node:crypto";

/** 20 characters that depend only on `parts`, so that a restarted process arrives at the same id. */
export function stableId(...parts: string[]): string {
  return hash("sha256", parts.join("\n")).slice(0, 20);
}

/** Numbers that always grow, and that follow those of an earlier process. */
export function sequence(now: () => number): () => number {
  let last = 0;
  return () => (last = Math.max(last + 1, now() * 1000));
}
