import { join } from "node:path";
import type { Runtime } from "../runtime/runtime.ts";
import { tryLock } from "../store/lock.ts";

export function gatewayLockPath(runtime: Runtime): string {
  return join(runtime.home, "gateway.lock");
}

export function isGatewayRunning(runtime: Runtime): boolean {
  const release = tryLock(gatewayLockPath(runtime));
  release?.();
  return release === undefined;
}
