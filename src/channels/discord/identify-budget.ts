// After 1,000 identifies in a day Discord resets the bot's token. We count ours in storage, so a crash loop counts too.
import type { APIGatewaySessionStartLimit } from "discord-api-types/v10";
import { sleep } from "../../runtime/time.ts";
import type { Context } from "./context.ts";

const KEY = "discord:identifies";
const DAY_MS = 24 * 3_600_000;
/** Discord allows one in five seconds. The rest covers the time that a connection takes to open. */
const GAP_MS = 5500;
/** Past this many in a day, the gap grows so that a day can hold no more than 388. */
const FREE_PER_DAY = 100;
const SLOW_GAP_MS = 5 * 60_000;
/** Left untouched in Discord's own count, which includes other programs that use the token. */
const RESERVE = 50;

/** Waits until an identify is safe, and counts it. A long wait is explained through `tell`. */
export async function claimIdentify(
  { reception, runtime }: Context,
  limit: APIGatewaySessionStartLimit,
  signal: AbortSignal,
  tell: (problem: string) => void,
): Promise<void> {
  const times = ((await reception.state.get<number[]>(KEY)) ?? []).filter((at) => at > runtime.now() - DAY_MS);
  const gap = times.length < FREE_PER_DAY ? GAP_MS : SLOW_GAP_MS;
  const ourWait = Math.min(gap, (times.at(-1) ?? 0) + gap - runtime.now());
  const wait = Math.max(ourWait, limit.remaining <= RESERVE ? limit.reset_after : 0);
  if (wait > GAP_MS) {
    const minutes = Math.ceil(wait / 60_000);
    tell(`The bot has logged in to Discord too often today. To keep its token, it waits ${minutes} min to connect.`);
  }
  if (wait > 0) await sleep(wait, signal);
  signal.throwIfAborted();
  await reception.state.set(KEY, [...times, runtime.now()]);
}
