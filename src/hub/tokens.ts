import { randomBytes } from "node:crypto";
import { digest, randomToken } from "../runtime/digest.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Caller } from "./caller.ts";
import type { HubDb, HubStore, HubTables } from "./schema.ts";

const PREFIX = "tal_";

export interface TokenRequest {
  toolkit: string;
  /** Who holds it, as people should read it. */
  name: string;
  expiresAt?: number;
}

export interface Token extends TokenRequest {
  id: string;
  /** The OAuth login that it stems from. All of its tokens are one caller. */
  grantId?: string;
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
  async issue(request: TokenRequest): Promise<string> {
    const secret = PREFIX + randomToken();
    await this.#insert(this.#store.db, request, { id: newId(), secret, grantId: null });
    await this.#store.changes.announce("tokens");
    return secret;
  }

  /** Starts an OAuth login, and returns its id. Its row holds no usable token: it is what is listed and revoked. */
  async openLogin(request: TokenRequest): Promise<string> {
    const id = newId();
    await this.#insert(this.#store.db, request, { id, secret: randomToken(), grantId: id });
    return id;
  }

  async hasLogin(id: string): Promise<boolean> {
    const login = this.#store.db.selectFrom("tokens").select("id").where("id", "=", id);
    return (await login.where("expires_at", ">", this.#runtime.now()).executeTakeFirst()) !== undefined;
  }

  /** Prolongs a login and adds an access token to it. Returns false if the login has ended. */
  async renewLogin(id: string, until: number, access: { secret: string; expiresAt: number }): Promise<boolean> {
    const isRenewed = await this.#store.db.transaction().execute(async (trx) => {
      const update = trx.updateTable("tokens").set({ expires_at: until }).where("id", "=", id);
      const login = await update.returning(["toolkit", "name"]).executeTakeFirst();
      const { secret, expiresAt } = access;
      if (login) await this.#insert(trx, { ...login, expiresAt }, { id: newId(), secret, grantId: id });
      return login !== undefined;
    });
    await this.#store.changes.announce("tokens");
    return isRenewed;
  }

  /** An OAuth login is listed once, whatever access tokens it has. */
  async list(): Promise<Token[]> {
    const rows = await this.#store.db.selectFrom("tokens").selectAll().orderBy("created_at").execute();
    const tokens = rows.filter((row) => row.grant_id === null || row.grant_id === row.id).map(tokenOf);
    return tokens.filter((token) => (token.expiresAt ?? Infinity) > this.#runtime.now());
  }

  /** Ends the token or the whole OAuth login that has this id or this very value, with its grants and approvals. */
  async revoke(which: { id: string } | { secret: string }): Promise<Token[]> {
    const { db } = this.#store;
    const token = "id" in which ? undefined : await this.#read(digest(which.secret));
    const id = "id" in which ? which.id : (token?.grantId ?? token?.id ?? "");
    const rows = await db
      .deleteFrom("tokens")
      .where((row) => row.or([row("id", "=", id), row("grant_id", "=", id)]))
      .returningAll()
      .execute();
    const revoked = rows.filter((row) => row.id === id).map(tokenOf);
    for (const { caller } of revoked) {
      await db.deleteFrom("grants").where("caller", "=", caller.id).execute();
      await db.deleteFrom("approvals").where("caller", "=", caller.id).execute();
    }
    await this.#store.changes.announce("tokens");
    await this.#store.changes.announce("approvals");
    return revoked;
  }

  async #insert(
    db: HubDb,
    { toolkit, name, expiresAt }: TokenRequest,
    { id, secret, grantId }: { id: string; secret: string; grantId: string | null },
  ): Promise<void> {
    const now = this.#runtime.now();
    await db.deleteFrom("tokens").where("expires_at", "<", now).execute();
    await db
      .insertInto("tokens")
      .values({
        id,
        hash: digest(secret),
        toolkit,
        name,
        grant_id: grantId,
        created_at: now,
        expires_at: expiresAt ?? null,
      })
      .execute();
  }

  async #read(hash: string): Promise<Token | undefined> {
    // Taken before the read: a token that is revoked meanwhile lands in a map that is no longer used.
    const known = this.#known;
    const row = await this.#store.db.selectFrom("tokens").selectAll().where("hash", "=", hash).executeTakeFirst();
    return row && known.set(hash, tokenOf(row)).get(hash);
  }
}

function newId(): string {
  return randomBytes(6).toString("hex");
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
