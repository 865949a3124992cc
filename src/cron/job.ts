import type { Limits } from "../agent/toolsets.ts";
import type { ModelChoice } from "../model/types.ts";

export type Schedule =
  | { kind: "once"; at: number }
  /** Due at `from` plus any multiple of `ms`, so that it never drifts. */
  | { kind: "interval"; ms: number; from: number }
  | { kind: "cron"; expression: string };

export interface Chat {
  channel: string;
  chat: string;
}

/** What a job does, when, and for whom. */
export interface Definition {
  name: string;
  schedule: Schedule;
  /** The IANA zone of its wall clock. */
  zone: string;
  prompt: string;
  /** No model is asked: the message is the script's output, or without a script the prompt itself. */
  noAgent?: boolean;
  /** A file in the home's `scripts` folder. */
  script?: string;
  skills?: string[];
  /** The jobs whose latest output the run is given. `self` is this one. */
  contextFrom?: string[];
  model?: ModelChoice;
  toolsets?: string[];
  /** Targets, separated by commas. */
  deliver: string;
  failureDeliver?: string;
  /** The chat in which it was asked for. */
  origin?: Chat;
  /** How often it runs in all. */
  times?: number;
  /** How late it may still run. */
  graceMs?: number;
  /** Who asked the agent for it. Absent if the owner made it. */
  author?: string;
  /** What bound the turns that wrote it. */
  limits?: Limits;
  /** One of those turns could not ask for approvals, so its runs cannot either. */
  unattended?: boolean;
  /** Present if a run made it. `root` is the job that a person made, `depth` steps up. */
  lineage?: { parent: string; run: string; root: string; depth: number };
  /** It came from Hermes. Its record is never pruned, so that another import does not bring it back. */
  imported?: boolean;
}

export interface Job extends Definition {
  id: string;
  state: "scheduled" | "paused" | "completed" | "removed";
  /** Null unless it is scheduled. */
  nextAt: number | null;
  runCount: number;
  /** Failed runs in a row. */
  failures: number;
}

export type RunStatus = "running" | "ok" | "silent" | "failed" | "missed" | "skipped";

export interface Run {
  /** Also the key of its turn in the gateway's inbox. */
  id: string;
  /** The job as it was when the run was claimed. */
  job: Job;
  /** A `miss` only announces that its time has passed. */
  kind: "due" | "manual" | "miss";
  dueAt: number;
  claimedAt: number;
  finishedAt: number | null;
  status: RunStatus;
  scriptStarted: boolean;
  output: string | null;
  error: string | null;
  /** The ids of its announcements. */
  announcements: string[];
  /** Why some of its targets got none. */
  deliveryError: string | null;
}

/** The name under which `talaria send` shows among the runs. */
export const SEND = "(send)";

/** The channel that runs come from. With a job's id, it names the caller that the job's grants belong to. */
export const CRON = "cron";
