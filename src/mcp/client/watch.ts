// Keeps a way open for what a server says unasked: changed lists and updated resources.
import type { JsonObject } from "../../runtime/json.ts";
import { backoff, sleep } from "../../runtime/time.ts";
import { RpcError } from "../rpc-error.ts";
import { HttpError } from "./http-problems.ts";
import type { Session } from "./session.ts";

/** A stream that lasted this long was healthy, and is opened again soon. */
const HEALTHY_MS = 10_000;

/** Runs until `signal` aborts or the server declines. `onGap` is called when something may have been missed. */
export async function watch(session: Session, uris: string[], signal: AbortSignal, onGap: () => void): Promise<void> {
  const listen = listener(session, uris, signal);
  if (!listen) return;
  for (let attempt = 1, isFirst = true; !signal.aborted; attempt++, isFirst = false) {
    const began = performance.now();
    const failure = await listen().catch((error: unknown) => error);
    const isDeclined = failure instanceof RpcError || (failure instanceof HttpError && failure.status < 500);
    if (isFirst && isDeclined) return;
    if (performance.now() - began > HEALTHY_MS) attempt = 1;
    await sleep(backoff(attempt, 1000, 300_000), signal).then(onGap, () => {});
  }
}

function listener(session: Session, uris: string[], signal: AbortSignal): (() => Promise<void>) | undefined {
  if (!session.isStateless) return session.transport.listen?.bind(session.transport, signal);
  const { tools, prompts, resources } = session.capabilities;
  const wanted: JsonObject = {
    ...(tools?.listChanged && { toolsListChanged: true }),
    ...(prompts?.listChanged && { promptsListChanged: true }),
    ...(resources?.listChanged && { resourcesListChanged: true }),
    ...(uris.length > 0 && { resourceSubscriptions: uris }),
  };
  return Object.keys(wanted).length > 0 ? () => session.subscribe(wanted, signal) : undefined;
}
