import { isDeepStrictEqual } from "node:util";
import type { McpServerSettings } from "../../config/mcp-servers.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { within } from "../../runtime/time.ts";
import { fileLoginStore } from "../oauth/file-store.ts";
import { oauthAuthorization } from "./authorization.ts";
import { Connection } from "./connection.ts";
import { cachedListing } from "./listing-cache.ts";

export interface ConnectionsOptions {
  /** Called when a server's `state` has changed. */
  onState?: (connection: Connection) => void;
}

/** A server of `mcp_servers`, whose tool list and login are kept in the home folder. */
export function homeConnection(
  runtime: Runtime,
  name: string,
  settings: McpServerSettings,
  onState?: (connection: Connection) => void,
): Connection {
  const authorization = oauthAuthorization(runtime, name, settings, fileLoginStore(runtime, name));
  return new Connection(name, settings, runtime, { ...cachedListing(runtime, name, settings), authorization, onState });
}

/** The enabled servers of `mcp_servers`. Each connects in the background, and offers its cached tools meanwhile. */
export class Connections {
  readonly #runtime: Runtime;
  readonly #options: ConnectionsOptions;
  /** Removed servers that are still finishing their calls. */
  readonly #leaving = new Set<Connection>();
  /** Resolves when a server's first attempt has ended, well or not. */
  readonly #firstAttempts = new WeakMap<Connection, Promise<void>>();
  #current: readonly Connection[] = [];
  #isClosed = false;

  constructor(runtime: Runtime, options: ConnectionsOptions = {}) {
    this.#runtime = runtime;
    this.#options = options;
  }

  /** In the order of the settings. It stays the same array until `apply` or `reload`. */
  all(): readonly Connection[] {
    return this.#current;
  }

  /** Leaves alone every server whose settings are unchanged. */
  apply(servers: Record<string, McpServerSettings>): void {
    if (this.#isClosed) return;
    const wanted = Object.entries(servers).filter(([, settings]) => settings.enabled);
    const kept = this.#current.filter(({ name, settings }) => isDeepStrictEqual(servers[name], settings));
    this.#replace(wanted, kept);
  }

  /** Starts every server afresh, and resolves when each has connected or failed. */
  async reload(): Promise<void> {
    if (this.#isClosed) return;
    this.#replace(
      this.#current.map(({ name, settings }) => [name, settings]),
      [],
    );
    await this.#attempted(this.#current);
  }

  /** Waits, for at most `ms`, for the first attempt of the servers whose tools are not known yet. */
  async whenListed(ms: number): Promise<void> {
    const unknown = this.#current.filter(({ listed, problem }) => !listed && !problem);
    if (unknown.length > 0) await within(ms, this.#attempted(unknown));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#current, ...this.#leaving].map((connection) => connection.close()));
  }

  #attempted(connections: readonly Connection[]): Promise<unknown> {
    return Promise.all(connections.flatMap((connection) => this.#firstAttempts.get(connection) ?? []));
  }

  #replace(wanted: [string, McpServerSettings][], kept: Connection[]): void {
    const departures = new Map<string, Promise<void>>();
    for (const old of this.#current.filter((connection) => !kept.includes(connection))) {
      this.#leaving.add(old);
      departures.set(
        old.name,
        old.close({ finishCalls: true }).finally(() => this.#leaving.delete(old)),
      );
    }
    this.#current = wanted.map(
      ([name, settings]) => kept.find((old) => old.name === name) ?? this.#open(name, settings, departures.get(name)),
    );
  }

  #open(name: string, settings: McpServerSettings, predecessor: Promise<void> | undefined): Connection {
    const connection = homeConnection(this.#runtime, name, settings, (changed) => this.#report(changed));
    // The child that this one replaces may hold a lock or a port. Only a call starts the new one sooner.
    const attempt = Promise.resolve(predecessor).then(() => connection.refresh());
    this.#firstAttempts.set(
      connection,
      attempt.catch(() => {}),
    );
    return connection;
  }

  #report(connection: Connection): void {
    const { name: server, state, problem } = connection;
    const { log } = this.#runtime;
    if (problem) log.warn({ server, error: problem }, "An MCP server is not available.");
    else if (state === "ready") log.info({ server, tools: connection.tools().length }, "An MCP server is connected.");
    this.#options.onState?.(connection);
  }
}
