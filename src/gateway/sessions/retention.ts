import type { FeatureParts } from "../feature.ts";
import { removeUnusedFiles } from "./unused-files.ts";

const DAY_MS = 86_400_000;

/** At the start and then daily, deletes unused files, and with `auto_prune` old conversations. Returns how to stop. */
export function keepPruning({ runtime, db, config }: FeatureParts): () => Promise<void> {
  const stopping = new AbortController();

  async function prune(): Promise<void> {
    const { auto_prune, retention_days } = config().sessions;
    const history = { runtime, db, signal: stopping.signal };
    try {
      if (auto_prune) {
        const { daysAgo, deleteSessions, listSessions } = await import("./archive.ts");
        const old = await listSessions(db, { before: daysAgo(runtime.now(), retention_days) });
        const count = await deleteSessions(history, old);
        if (count > 0) runtime.log.info({ count }, "Old conversations were deleted.");
      }
      await removeUnusedFiles(history);
    } catch (error) {
      if (!stopping.signal.aborted) runtime.log.warn({ error }, "Old conversations or files could not be deleted.");
    }
  }

  let running = prune();
  const timer = setInterval(() => void (running = prune()), DAY_MS).unref();
  return async () => {
    clearInterval(timer);
    stopping.abort();
    await running;
  };
}
