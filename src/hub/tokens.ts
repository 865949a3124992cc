import { randomBytes } from "node:crypto";
import { digest, randomToken } from "../runtime/digest.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Caller } from "./caller.ts";
import type { HubStore, HubTables } from "./schema.ts";

const PREFIX = "tal_";

export interface TokenRequest {
  toolkit: string;
  /** Who holds it, as people should read it. */
  name: string;
  expiresAt?: number;
  /** The OAuth authorization that it stems from. All of its tokens are one caller. */
  grantId?: string;
}

export interface Token extends TokenRequest {
  id: string;
  createdAt: number;
  caller: Caller;
}

/** Bearer tokens, stored as digests, each good for one toolkit. Each change is announced as `tokens`. */
export class Tokens {
  readonly #runtime: Runtime;
  readonly #store: HubStore;
  /** The tokens seen since the last change, by digest. */
  #known = new Map<string, Token>();

  constructor(runtime: Runtime, store: HubStore) {
    this.#runtime = runtime;
    this.#store = store;
    store.changes.on("tokens", () => void (this.#known = new Map()));
  }

  /** The holder of a token that is good for this toolkit now. Only a token's first use reads the database. */
  async verify(secret: string, toolkit: string): Promise<Caller | undefined> {
    const hash = digest(secret);
    const token = this.#known.get(hash) ?? (await this.#read(hash));
    const isGood = token?.toolkit === toolkit && (token.expiresAt ?? Infinity) > this.#runtime.now();
    return isGood ? token.caller : undefined;
  }

  /** Returns the token itself, which is shown once and never stored. */
  async issue({ toolkit, name, expiresAt, grantId }: TokenRequest): Promise<string> {
    const secret = PREFIX + randomToken();
    const now = this.#runtime.now();
    await this.#store.db.transaction().execute(async (trx) => {
      await trx.deleteFrom("tokens").where("expires_at", "<", now).execute();
      await trx
        .insertInto("tokens")
        .values({
          id: randomBytes(6).toString("hex"),
          hash: digest(secret),
          toolkit,
          name,
          grant_id: grantId ?? null,
          created_at: now,
          expires_at: expiresAt ?? null,
        })
        .execute();
    });
    await this.#store.changes.announce("tokens");
    return secret;
  }

  async list(): Promise<Token[]> {
    const rows = await this.#store.db.selectFrom("tokens").selectAll().orderBy("created_at").execute();
    return rows.map(tokenOf).filter((token) => (token.expiresAt ?? Infinity) > this.#runtime.now());
  }

  /** Ends the tokens that have this id, this OAuth authorization or this very value, and returns them. */
  async revoke(which: { id: string } | { grantId: string } | { secret: string }): Promise<Token[]> {
    let query = this.#store.db.deleteFrom("tokens").returningAll();
    if ("id" in which) query = query.where("id", "=", which.id);
    else if ("grantId" in which) query = query.where("grant_id", "=", which.grantId);
    else query = query.where("hash", "=", digest(which.secret));
    const rows = await query.execute();
    await this.#store.changes.announce("tokens");
    return rows.map(tokenOf);
  }

  async #read(hash: string): Promise<Token | undefined> {
    // Taken before the read: a token that is revoked meanwhile lands in a map that is no longer used.
    const known = this.#known;
    const row = await this.#store.db.selectFrom("tokens").selectAll().where("hash", "=", hash).executeTakeFirst();
    return row && known.set(hash, tokenOf(row)).get(hash);
  }
}

function tokenOf(row: HubTables["tokens"]): Token {
  return {
    id: row.id,
    toolkit: row.toolkit,
    name: row.name,
    grantId: row.grant_id ?? undefined,
    createdAt: row.created_at,
    expiresAt: row.expires_at ?? undefined,
    caller: { id: row.grant_id === null ? `token:${row.id}` : `oauth:${row.grant_id}`, name: row.name },
  };
}
