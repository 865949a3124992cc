import type { Command } from "commander";
import { openHub, type Hub } from "../hub/hub.ts";
import { TalariaError } from "../runtime/errors.ts";
import { unlessAborted } from "../runtime/time.ts";
import type { Action } from "./commands/action.ts";
import { startRuntime, stopRequested } from "./start.ts";

/** An action on the home's hub. However it ends, the hub is closed, so no server that it started stays behind. */
export function withHub(work: (hub: Hub, command: Command, signal: AbortSignal) => void | Promise<void>): Action {
  return async (command) => {
    const stop = new AbortController();
    void stopRequested().then(() => stop.abort(new TalariaError("interrupted", "Interrupted.")));
    const hub = await openHub(startRuntime(command));
    try {
      await unlessAborted(stop.signal, Promise.resolve(work(hub, command, stop.signal)));
    } finally {
      await hub.close();
    }
  };
}
