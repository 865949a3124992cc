import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Hub } from "../hub.ts";
import { applyHub, hasFailed, type Indexed } from "./apply.ts";
import { editHub } from "./edit.ts";
import { checkName, parseHubFile } from "./hub-file.ts";
import { findIntegration } from "./status.ts";

export function checkNewIntegration(hub: Hub, name: string): void {
  checkName(name);
  if (!hub.catalog.integrations.has(name)) return;
  throw new TalariaError("integration_exists", `There is already an integration ${name}.`, {
    hint: `Choose another name, or first run: talaria hub remove ${name}`,
  });
}

/** Adds an integration and reads its tools. One that cannot be read is not kept, unless it only waits for a login or a key. */
export async function addIntegration(hub: Hub, name: string, definition: JsonObject, folder: string): Promise<Indexed> {
  checkNewIntegration(hub, name);
  const file = parseHubFile("hub add", JSON.stringify({ integrations: { [name]: definition } }), hub.runtime.env);
  const { integrations } = await applyHub(hub, file, folder, { merge: true });
  const indexed = integrations[0] as Indexed;
  if (!indexed.failure || !hasFailed(indexed)) return { ...indexed, warnings: [...file.warnings, ...indexed.warnings] };
  await removeIntegration(hub, name);
  throw new TalariaError(indexed.failure.code, `${name} was not added. ${indexed.failure.message}`);
}

/** Its tools, logins, grants and written-out credentials go with it. Named secrets stay. */
export async function removeIntegration(hub: Hub, name: string): Promise<void> {
  findIntegration(hub, name);
  await editHub(hub, (draft) => draft.integrations.delete(name));
}
