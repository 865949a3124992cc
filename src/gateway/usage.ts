import { TalariaError } from "../runtime/errors.ts";
import { localTime } from "../runtime/time.ts";
import type { Db } from "./schema.ts";
import type { Services } from "./services.ts";

export interface ModelUsage {
  model: string;
  requests: number;
  input: number;
  cached: number;
  output: number;
}

export function usageBy(db: Db, filter: { day: string } | { conversation_id: string }): Promise<ModelUsage[]> {
  return db
    .selectFrom("usage")
    .select(({ fn }) => [
      "model",
      fn.countAll<number>().as("requests"),
      fn.sum<number>("input").as("input"),
      fn.sum<number>("cached").as("cached"),
      fn.sum<number>("output").as("output"),
    ])
    .where((row) => row.and(filter))
    .groupBy("model")
    .orderBy("model")
    .execute();
}

export function usageToday({ db, runtime, config }: Services): Promise<ModelUsage[]> {
  return usageBy(db, { day: localTime(runtime.now(), config().timezone).day });
}

export async function checkDailyBudget(services: Services): Promise<void> {
  const budget = services.config().agent.daily_token_budget;
  if (budget === 0) return;
  const used = (await usageToday(services)).reduce((total, { input, output }) => total + input + output, 0);
  if (used < budget) return;
  throw new TalariaError("limit", `Today's budget of ${budget} tokens is used up.`, {
    hint: "It starts again at midnight, or you can raise agent.daily_token_budget.",
  });
}
