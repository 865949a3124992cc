import type { Kysely } from "kysely";
import { digest, randomToken } from "../runtime/digest.ts";
import { hashPassword, matchesPassword } from "./password.ts";
import type { OwnerTables } from "./tables.ts";

const DAY_MS = 86_400_000;
export const SESSION_MS = 14 * DAY_MS;

/** The one person who administers this installation: their password and their browser sessions. */
export class Owner {
  readonly #db: Kysely<OwnerTables>;
  readonly #now: () => number;

  constructor(db: Kysely<OwnerTables>, now: () => number) {
    this.#db = db;
    this.#now = now;
  }

  async hasPassword(): Promise<boolean> {
    return (await this.#row()).password_hash !== null;
  }

  /** While there is no password, a token that sets one: once, within a day. It replaces any earlier token. */
  async beginSetup(): Promise<string | undefined> {
    const token = randomToken();
    const { numUpdatedRows } = await this.#db
      .updateTable("owner")
      .set({ setup_hash: digest(token), setup_expires_at: this.#now() + DAY_MS })
      .where("password_hash", "is", null)
      .executeTakeFirst();
    return numUpdatedRows > 0 ? token : undefined;
  }

  async isSetupToken(token: string): Promise<boolean> {
    const { setup_hash, setup_expires_at } = await this.#row();
    return setup_hash === digest(token) && (setup_expires_at ?? 0) > this.#now();
  }

  /** Ends every session. With a setup token, it does nothing and returns false if that was used meanwhile. */
  async setPassword(password: string, setupToken?: string): Promise<boolean> {
    const password_hash = await hashPassword(password);
    return await this.#db.transaction().execute(async (trx) => {
      let update = trx.updateTable("owner").set({ password_hash, setup_hash: null, setup_expires_at: null });
      if (setupToken !== undefined) update = update.where("setup_hash", "=", digest(setupToken));
      const isSet = (await update.executeTakeFirst()).numUpdatedRows > 0;
      if (isSet) await trx.deleteFrom("owner_sessions").execute();
      return isSet;
    });
  }

  /** A new session's token, if the password is right. */
  async logIn(password: string): Promise<string | undefined> {
    const { password_hash } = await this.#row();
    if (password_hash === null || !(await matchesPassword(password, password_hash))) return undefined;
    const token = randomToken();
    const now = this.#now();
    return await this.#db.transaction().execute(async (trx) => {
      // A reset during the slow check must not leave a session of the old password.
      if ((await this.#row(trx)).password_hash !== password_hash) return undefined;
      await trx.deleteFrom("owner_sessions").where("expires_at", "<", now).execute();
      await trx
        .insertInto("owner_sessions")
        .values({ hash: digest(token), expires_at: now + SESSION_MS })
        .execute();
      return token;
    });
  }

  async isSession(token: string): Promise<boolean> {
    const session = this.#db.selectFrom("owner_sessions").select("hash").where("hash", "=", digest(token));
    return (await session.where("expires_at", ">", this.#now()).executeTakeFirst()) !== undefined;
  }

  async logOut(token: string): Promise<void> {
    await this.#db.deleteFrom("owner_sessions").where("hash", "=", digest(token)).execute();
  }

  #row(db = this.#db): Promise<OwnerTables["owner"]> {
    return db.selectFrom("owner").selectAll().executeTakeFirstOrThrow();
  }
}
