import type { Runtime } from "../runtime/runtime.ts";

/** One import from a Hermes home, and its tally. */
export interface Move {
  runtime: Runtime;
  source: string;
  /** Counts, and writes nothing. */
  dryRun: boolean;
  onProgress(done: { progress: number; total: number; message: string }): void;
  carried: {
    files: string[];
    variables: number;
    memories: number;
    jobs: number;
    conversations: number;
    messages: number;
  };
  /** A line for each thing that could not be carried. */
  left: string[];
}
