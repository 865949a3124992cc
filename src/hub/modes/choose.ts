import type { Hub } from "../hub.ts";
import type { Toolkit } from "../toolkit.ts";
import { directSurface } from "./direct.ts";
import type { Surface } from "./surface.ts";

/** The surface of a toolkit's mode. */
export async function chooseSurface(_hub: Hub, toolkit: Toolkit): Promise<Surface> {
  return await directSurface(toolkit);
}
