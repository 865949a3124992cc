import type { Server } from "../kit.ts";

export function open(): Server {
  return { tools: [] };
}
