import { setTimeout as delay } from "node:timers/promises";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A setting in seconds as a timer's delay. 0 means never, and so does more than a timer can hold. */
export function timerMs(seconds: number): number {
  return Math.min(seconds * 1000 || LONGEST_TIMER_MS, LONGEST_TIMER_MS);
}

/** Waits, and rejects with the signal's reason if it aborts first. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** The wait before retry number `attempt` (from 1): doubling up to a cap, less up to a quarter of jitter. */
export function backoff(attempt: number, firstMs: number, capMs: number): number {
  return Math.min(capMs, firstMs * 2 ** (attempt - 1)) * (1 - Math.random() / 4);
}

/** The result of `work`, or undefined once `ms` have passed. The work itself goes on. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const { promise: late, resolve } = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => resolve(undefined), ms);
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

const formats = new Map<string | undefined, Intl.DateTimeFormat>();

/** A moment on the wall clock of a zone, or of the host. */
export function localTime(at: number, timeZone: string | undefined): { day: string; label: string } {
  const format =
    formats.get(timeZone) ??
    new Intl.DateTimeFormat("en-US", {
      timeZone,
      weekday: "long",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      hourCycle: "h23",
      timeZoneName: "longOffset",
    });
  formats.set(timeZone, format);
  const part = Object.fromEntries(format.formatToParts(at).map(({ type, value }) => [type, value]));
  const day = `${part.year}-${part.month}-${part.day}`;
  return { day, label: `${part.weekday} ${day} ${part.hour}:${part.minute} ${part.timeZoneName}` };
}

/** Settles as `work` does, or rejects with the signal's reason if it aborts first. The work itself goes on. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
