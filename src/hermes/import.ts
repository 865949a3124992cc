import { existsSync } from "node:fs";
import { join } from "node:path";
import { readEnv } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { importHermesJobs } from "../cron/hermes.ts";
import { explain, TalariaError } from "../runtime/errors.ts";
import { importConversations } from "./conversations.ts";
import { importFiles } from "./files.ts";
import type { Move } from "./move.ts";

const SIGNS = ["config.yaml", "state.db", "memories", "cron/jobs.json"];

/** Only reads the source, and adds only what the home lacks, so it can be run again. One part failing stops no other. */
export async function importHermes(
  given: Pick<Move, "runtime" | "source" | "dryRun" | "onProgress">,
): Promise<Pick<Move, "carried" | "left"> & { warnings: string[]; failed: boolean }> {
  const { runtime, source, dryRun } = given;
  if (!SIGNS.some((name) => existsSync(join(source, name)))) {
    throw new TalariaError("not_a_home", `${source} is not a Hermes home: it has no config.yaml or state.db.`, {
      hint: "It is usually ~/.hermes, or /opt/data in a container.",
    });
  }
  // Loaded first: a broken file stops all, and its secrets are masked in the conversations.
  const { timezone, warnings } = loadConfig({ ...runtime, home: source, env: readEnv(source) });
  const move: Move = {
    ...given,
    carried: { files: [], variables: 0, memories: 0, jobs: 0, conversations: 0, messages: 0 },
    left: [],
  };
  let failed = false;
  const report = (file: string) => (error: unknown) => {
    failed = true;
    move.left.push(`${file} could not be imported: ${explain(error)}`);
  };

  importFiles(move);
  await importHermesJobs(runtime, join(source, "cron/jobs.json"), { zone: timezone, dryRun }).then(
    ({ added, problems }) => {
      move.carried.jobs = added.length;
      move.left.push(...problems);
    },
    report("cron/jobs.json"),
  );
  await importConversations(move).catch(report("state.db"));
  return { carried: move.carried, left: move.left, warnings, failed };
}
