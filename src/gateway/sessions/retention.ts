import type { FeatureParts } from "../feature.ts";

const DAY_MS = 86_400_000;

/** With `sessions.auto_prune`, deletes old conversations at the start and then daily. Returns how to stop. */
export function keepPruning({ runtime, db, config }: FeatureParts): () => Promise<void> {
  const stopping = new AbortController();

  async function prune(): Promise<void> {
    const { auto_prune, retention_days } = config().sessions;
    if (!auto_prune) return;
    try {
      const { daysAgo, deleteSessions, listSessions } = await import("./archive.ts");
      const old = await listSessions(db, { before: daysAgo(runtime.now(), retention_days) });
      const count = await deleteSessions({ runtime, db, signal: stopping.signal }, old);
      if (count > 0) runtime.log.info({ count }, "Old conversations were deleted.");
    } catch (error) {
      runtime.log.warn({ error }, "Old conversations could not be deleted.");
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
