import { join } from "node:path";
import type { LoginStore, SavedLogin } from "../../mcp/oauth/target.ts";
import { digest } from "../../runtime/digest.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { withLock } from "../../store/lock.ts";
import type { HubStore } from "../schema.ts";
import type { Vault } from "../vault.ts";

/** The logins of integrations, each one value in the vault. Make one for a hub, and ask it for each store. */
export function vaultLogins(
  runtime: Runtime,
  { changes }: HubStore,
  vault: Vault,
): (integration: string) => LoginStore {
  /** What was read since the vault last changed, so that a call decrypts nothing. */
  let known = new Map<string, SavedLogin>();
  changes.on("secrets", () => void (known = new Map()));

  return (integration) => {
    const name = `${integration}:login`;
    return {
      loginCommand: `talaria hub login ${integration}`,
      async read() {
        // Taken before the read: a value that changes meanwhile lands in a map that is no longer used.
        const cache = known;
        const login = cache.get(name) ?? (JSON.parse((await vault.get(name)) ?? "{}") as SavedLogin);
        cache.set(name, login);
        return login;
      },
      write: (login) => vault.set(name, JSON.stringify(login), { masked: false }),
      withLock: (work) =>
        withLock(join(runtime.home, "locks", `hub-login-${digest(integration)}`), () => {
          known = new Map();
          return work();
        }),
      watch: (listener) => changes.on("secrets", listener),
    };
  };
}
