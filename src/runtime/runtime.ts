import type { Log } from "./log.ts";
import type { Secrets } from "./secrets.ts";

export type Env = Readonly<Record<string, string | undefined>>;

/** What the start-up code hands to every part. */
export interface Runtime {
  /** The absolute path of the home folder. */
  home: string;
  /** The process's environment under the home's `.env`. `process.env` itself is never changed. */
  env: Env;
  log: Log;
  secrets: Secrets;
  /** The time, in milliseconds since 1970. */
  now: () => number;
}
