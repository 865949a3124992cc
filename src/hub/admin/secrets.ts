import { TalariaError } from "../../runtime/errors.ts";
import type { Hub } from "../hub.ts";
import { placeholdersIn } from "../placeholders.ts";
import { indexIntegration, type Indexed } from "./apply.ts";

export interface SecretStatus {
  name: string;
  /** Absent if an integration needs it and it is not set. */
  updatedAt: number | undefined;
  usedBy: string[];
}

/** Names only: nothing gives a value back. */
export async function listSecrets(hub: Hub): Promise<SecretStatus[]> {
  const stored = new Map((await hub.vault.list()).map(({ name, updatedAt }) => [name, updatedAt]));
  const needed = placeholdersIn([...hub.catalog.integrations.values()].map((each) => each.definition()));
  const names = [...new Set([...stored.keys(), ...needed])].sort();
  return names.map((name) => ({ name, updatedAt: stored.get(name), usedBy: usersOf(hub, name) }));
}

/** Stores a value, then reads the tools of the integrations that failed without it. */
export async function setSecret(hub: Hub, name: string, value: string): Promise<Indexed[]> {
  checkSecretName(name);
  if (value === "") throw new TalariaError("bad_usage", "The value is empty, so nothing was stored.");
  await hub.vault.set(name, value);
  const waiting = usersOf(hub, name).filter((user) => hub.catalog.integrations.get(user)?.row.fault);
  return await Promise.all(waiting.map((user) => indexIntegration(hub, user)));
}

/** Returns the integrations that now lack it. */
export async function removeSecret(hub: Hub, name: string): Promise<string[]> {
  if (await hub.vault.delete(name)) return usersOf(hub, name);
  throw new TalariaError("secret_not_found", `There is no secret ${name}.`, {
    hint: "List them with: talaria hub secret",
  });
}

export function checkSecretName(name: string): void {
  if (/^[A-Za-z_]\w{0,199}$/.test(name)) return;
  // Not quoted: it may be NAME=value.
  throw new TalariaError("bad_usage", "A secret's name has letters, digits and _, and does not start with a digit.");
}

function usersOf({ catalog }: Hub, name: string): string[] {
  const users = [...catalog.integrations.values()].filter((each) => placeholdersIn(each.definition()).includes(name));
  return users.map((user) => user.name);
}
