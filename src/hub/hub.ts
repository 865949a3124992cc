import type { Service } from "../mcp/service.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { openStore } from "../store/database.ts";
import { Approvals } from "./approvals.ts";
import { Audit } from "./audit.ts";
import type { Caller } from "./caller.ts";
import { Catalog } from "./catalog.ts";
import { findToolkit } from "./governance.ts";
import { Finder } from "./finder.ts";
import { Rates } from "./rates.ts";
import type { Scripts } from "./sandbox/scripts.ts";
import { HUB_SCHEMA, type HubStore, type HubTables } from "./schema.ts";
import { publish } from "./service.ts";
import { Tokens } from "./tokens.ts";
import { Toolkit } from "./toolkit.ts";
import { Vault } from "./vault.ts";

export interface Hub {
  runtime: Runtime;
  store: HubStore;
  vault: Vault;
  tokens: Tokens;
  approvals: Approvals;
  audit: Audit;
  catalog: Catalog;
  finder: Finder;
  /** The sandbox, which is loaded on first use. */
  scripts(): Promise<Scripts>;
  hasToolkit(name: string): boolean;
  /** Always the same object for a name. Throws `toolkit_not_found`. */
  toolkit(name: string): Toolkit;
  /** A toolkit as one caller's MCP service, which follows every change. Only a toolkit's first one costs anything. */
  service(toolkit: string, caller: Caller): Promise<Service>;
  /** Ends the upstream connections and writes the last audit entries. */
  close(): Promise<void>;
}

/** Opens the hub of a home. It connects to nothing, and reads no tool's description or schema. */
export async function openHub(runtime: Runtime): Promise<Hub> {
  const store = await openStore<HubTables>(runtime, HUB_SCHEMA);
  const vault = new Vault(runtime, store);
  const audit: Audit = new Audit(runtime, store, () => catalog.governance.audit);
  const catalog = await Catalog.open({ runtime, store, vault, audit });
  await vault.registerSecrets();
  const approvals = new Approvals(runtime, store, audit);
  const callParts = { runtime, store, audit, approvals, rates: new Rates(runtime.now) };
  const toolkits = new Map<string, Toolkit>();
  const published = new Map<string, ReturnType<typeof publish>>();
  let scripts: Promise<Scripts> | undefined;

  const hub: Hub = {
    runtime,
    store,
    vault,
    approvals,
    audit,
    catalog,
    tokens: new Tokens(runtime, store),

    finder: new Finder(runtime),
    scripts: () => (scripts ??= import("./sandbox/scripts.ts").then(({ Scripts }) => new Scripts(hub))),

    hasToolkit: (name) => catalog.governance.toolkits.some((toolkit) => toolkit.name === name),

    toolkit(name) {
      findToolkit(catalog.governance, name);
      const toolkit = toolkits.get(name) ?? new Toolkit(name, catalog, callParts);
      toolkits.set(name, toolkit);
      return toolkit;
    },

    async service(name, caller) {
      const toolkit = hub.toolkit(name);
      const publishing = published.get(name) ?? publish(hub, toolkit);
      published.set(name, publishing);
      try {
        return (await publishing)(caller);
      } catch (error) {
        published.delete(name);
        throw error;
      }
    },

    async close() {
      await catalog.close();
      await hub.finder.close();
      await audit.flush();
      await store.close();
    },
  };
  return hub;
}
