import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Hub } from "../hub.ts";
import { preparePreset } from "../presets/expand.ts";
import { checkHealth } from "../presets/health.ts";
import { presetFiles } from "../presets/preset.ts";
import { asWritten, stampOf } from "../presets/stamp.ts";
import { applyHub, hasFailed, indexIntegration, type Indexed } from "./apply.ts";
import { editHub, storeSecrets } from "./edit.ts";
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
  const indexed = await withHealth(hub, integrations[0] as Indexed);
  if (!indexed.failure || !hasFailed(indexed)) return { ...indexed, warnings: [...file.warnings, ...indexed.warnings] };
  await removeIntegration(hub, name);
  throw new TalariaError(indexed.failure.code, `${name} was not added. ${indexed.failure.message}`);
}

/** Reads its tools again. One made from a preset first takes the preset as it is now, and is then checked. */
export async function refreshIntegration(hub: Hub, name: string): Promise<Indexed> {
  const { home } = hub.runtime;
  const old = findIntegration(hub, name).definition();
  if (presetFiles(home).has(stampOf(old)?.name ?? "")) {
    // With no environment, as the vault's values are to stay.
    const { definition, secrets } = preparePreset(name, asWritten(old), home, { home, env: {} });
    await storeSecrets(hub, secrets);
    await editHub(hub, (draft) => Object.assign(draft.integrations.get(name) ?? {}, { definition }));
  }
  return await withHealth(hub, await indexIntegration(hub, name));
}

async function withHealth(hub: Hub, indexed: Indexed): Promise<Indexed> {
  if (indexed.failure) return indexed;
  const { warnings, failure } = await checkHealth(hub, findIntegration(hub, indexed.name));
  return { ...indexed, failure, warnings: [...indexed.warnings, ...warnings] };
}

/** Its tools, logins, grants and written-out credentials go with it. Named secrets stay. */
export async function removeIntegration(hub: Hub, name: string): Promise<void> {
  findIntegration(hub, name);
  await editHub(hub, (draft) => draft.integrations.delete(name));
}
