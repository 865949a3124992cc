import type { Hub } from "../hub.ts";
import type { Toolkit } from "../toolkit.ts";
import { directSurface } from "./direct.ts";
import type { Surface } from "./surface.ts";

/** The most that `auto` lists directly. The characters are about 8,000 tokens. */
const MAX_DIRECT = { tools: 50, characters: 32_000 };

/** The surface of a toolkit's mode. */
export async function chooseSurface(hub: Hub, toolkit: Toolkit): Promise<Surface> {
  const { mode } = toolkit.settings;
  if (mode === "direct") return await directSurface(toolkit);
  const direct = mode === "auto" ? await directIfSmall(toolkit) : undefined;
  if (direct) return direct;

  const { surfaceOf } = await import("./own-tools.ts");
  const { codeTools, scriptTools } = await import("./code.ts");
  if (mode === "code") return surfaceOf(codeTools(hub, toolkit));
  const { searchTools } = await import("./search.ts");
  return surfaceOf([...searchTools(hub, toolkit), ...(mode === "auto" ? scriptTools(hub, toolkit) : [])]);
}

async function directIfSmall(toolkit: Toolkit): Promise<Surface | undefined> {
  const tools = [...toolkit.walk().take(MAX_DIRECT.tools + 1)];
  if (tools.length > MAX_DIRECT.tools) return undefined;
  if (tools.reduce((sum, tool) => sum + tool.size, 0) > MAX_DIRECT.characters) return undefined;
  // The sizes leave out shared schemas, which can be far larger than the tools that refer to them.
  const surface = await directSurface(toolkit);
  return JSON.stringify(surface.tools).length <= MAX_DIRECT.characters ? surface : undefined;
}
