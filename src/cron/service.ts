// The running part of jobs, in the home's one gateway.
import type { Channel, Reception } from "../gateway/channel.ts";
import type { FeatureParts } from "../gateway/feature.ts";
import { localTime } from "../runtime/time.ts";
import { adoptJobs } from "./hermes.ts";
import { Runner } from "./runner.ts";
import { Scheduler } from "./scheduler.ts";
import { JOBS_CHANGED, type CronStore } from "./schema.ts";
import { placesOf } from "./targets.ts";

export type CronService = Required<Pick<Channel, "send" | "watch" | "health" | "pause" | "close">>;

export async function startService(
  feature: FeatureParts,
  store: CronStore,
  reception: Reception,
): Promise<CronService> {
  const { runtime, config, notices } = feature;
  const parts = { runtime, config, db: store.db, notify: notices.notify };
  const runner = new Runner({
    ...parts,
    reception,
    places: () => placesOf(config(), feature.db),
    onRecovery: () => scheduler.wake(),
    onSetback: (error) => scheduler.retry(error),
  });
  const scheduler: Scheduler = new Scheduler(parts, runner);
  const adopted = await adoptJobs(runtime, store, config().timezone);
  if (adopted) notices.notify(adopted);
  store.changes.on(JOBS_CHANGED, () => scheduler.wake());
  scheduler.wake();

  return {
    send: (delivery) => runner.hear(delivery),
    watch: ({ key }) => runner.watch(key),
    health: () => ({
      ok: true,
      detail: scheduler.nextAt ? `next job ${localTime(scheduler.nextAt, config().timezone).label}` : "no job is due",
    }),
    pause: () => void scheduler.stop(),
    async close() {
      runner.close();
      await scheduler.stop();
    },
  };
}
