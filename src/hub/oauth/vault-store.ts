import { join } from "node:path";
import type { LoginStore, SavedLogin } from "../../mcp/oauth/target.ts";
import { withLock } from "../../store/lock.ts";
import type { IntegrationParts } from "../integration.ts";

export type VaultParts = Pick<IntegrationParts, "runtime" | "store" | "vault">;

/** An integration's login, as one value in the vault. It is decrypted again only when the vault has changed. */
export function vaultLoginStore({ runtime, store, vault }: VaultParts, integration: string): LoginStore {
  const name = `${integration}:login`;
  let cached: { version: number; login: SavedLogin } | undefined;

  return {
    loginCommand: `talaria hub login ${integration}`,

    async read() {
      // Taken before the read, so that a value which changes meanwhile is read again.
      const { version } = vault;
      if (cached?.version === version) return cached.login;
      const login = JSON.parse((await vault.get(name)) ?? "{}") as SavedLogin;
      cached = { version, login };
      return login;
    },

    write: (login) => vault.set(name, JSON.stringify(login), { masked: false }),

    withLock: (work) =>
      withLock(join(runtime.home, "locks", `hub-login-${integration}`), () => {
        cached = undefined;
        return work();
      }),

    watch: (listener) => store.changes.on("secrets", listener),
  };
}
