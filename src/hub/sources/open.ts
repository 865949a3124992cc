import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Integration, IntegrationParts } from "../integration.ts";
import type { Source } from "./source.ts";

export async function openSource(
  _parts: IntegrationParts,
  { name }: Integration,
  _filled: JsonObject,
): Promise<Source> {
  throw new TalariaError("unavailable", `${name} cannot be connected.`);
}
