// Secrets at rest: AES-256-GCM, with each value bound to its name so that rows cannot be swapped.
import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";
import { join } from "node:path";
import { TalariaError } from "../runtime/errors.ts";
import { readText, writePrivateFile } from "../runtime/files.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { withLock } from "../store/lock.ts";
import { credentialsInUrl } from "../config/credentials.ts";
import type { HubStore } from "./schema.ts";

const KEY_VARIABLE = "TALARIA_SECRET_KEY";
const OLD_KEY_VARIABLE = "TALARIA_OLD_SECRET_KEY";
const MIN_KEY_LENGTH = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/**
 * Names such as `DH_TOKEN` are the user's, and integrations refer to them as `${DH_TOKEN}`. Names of the form
 * `<integration>:<what>` belong to that integration, are never listed, and go when it is removed.
 * Each change is announced as `secrets`.
 */
export class Vault {
  readonly #runtime: Runtime;
  readonly #store: HubStore;
  readonly #keyFile: string;
  #version = 0;

  constructor(runtime: Runtime, store: HubStore) {
    this.#runtime = runtime;
    this.#store = store;
    this.#keyFile = join(runtime.home, "hub.key");
    store.changes.on("secrets", () => void this.#version++);
  }

  /** Grows with each change, in any process. */
  get version(): number {
    return this.#version;
  }

  /** Reads the database each time. Throws `vault_locked` if no key opens the value. */
  async get(name: string): Promise<string | undefined> {
    const row = await this.#store.db.selectFrom("secrets").selectAll().where("name", "=", name).executeTakeFirst();
    if (!row) return undefined;
    const value = this.#open(row, this.#keys());
    if (row.masked) this.#runtime.secrets.add(value);
    return value;
  }

  /**
   * `masked: false` is for a value that is no secret as a whole, such as a folder, or JSON that holds tokens. A name
   * that was once masked stays so.
   */
  async set(name: string, value: string, { masked = true } = {}): Promise<void> {
    if (masked) this.#runtime.secrets.add(value);
    await this.#exclusively(async () => {
      const sealed = seal(name, value, this.#keys()[0] ?? (await this.#createKey()));
      const row = { sealed, updated_at: this.#runtime.now() };
      await this.#store.db
        .insertInto("secrets")
        .values({ name, masked: Number(masked), ...row })
        .onConflict((conflict) => conflict.column("name").doUpdateSet(masked ? { ...row, masked: 1 } : row))
        .execute();
    });
    await this.#store.changes.announce("secrets");
  }

  /** Whether there was such a value. */
  async delete(name: string): Promise<boolean> {
    const { numDeletedRows } = await this.#store.db.deleteFrom("secrets").where("name", "=", name).executeTakeFirst();
    await this.#store.changes.announce("secrets");
    return numDeletedRows > 0;
  }

  async list(): Promise<{ name: string; updatedAt: number }[]> {
    return await this.#store.db
      .selectFrom("secrets")
      .select(["name", "updated_at as updatedAt"])
      .where("name", "not like", "%:%")
      .orderBy("name")
      .execute();
  }

  /** Makes every secret known to the masking, since any tool may come upon another's. */
  async registerSecrets(): Promise<void> {
    const rows = await this.#store.db.selectFrom("secrets").selectAll().where("name", "not like", "%:%").execute();
    const keys = rows.length > 0 ? this.#keys() : [];
    for (const row of rows) {
      const value = unseal(row, keys) ?? "";
      for (const secret of row.masked ? [{ value }] : credentialsInUrl(value)) this.#runtime.secrets.add(secret.value);
    }
  }

  /**
   * Encrypts every value again under a new key, and returns their number. A key file holds both keys meanwhile, so a
   * crash loses nothing. With keys from the environment, the new one is already the current one.
   */
  async rotate(): Promise<number> {
    const { env } = this.#runtime;
    if (env[KEY_VARIABLE] && this.#keys().length === 1) {
      throw new TalariaError("no_new_key", `The key comes from ${KEY_VARIABLE}, so the new one must too.`, {
        hint: `Move its value to ${OLD_KEY_VARIABLE}, set a new ${KEY_VARIABLE}, and run this again.`,
      });
    }
    return await this.#exclusively(async () => {
      const oldKeys = this.#keys();
      const rows = await this.#store.db.selectFrom("secrets").selectAll().execute();
      const values = rows.map((row) => ({ name: row.name, value: this.#open(row, oldKeys) }));
      const key = env[KEY_VARIABLE] || newKey();
      if (!env[KEY_VARIABLE]) this.#writeKeys([key, ...oldKeys]);
      await this.#store.db.transaction().execute(async (trx) => {
        for (const { name, value } of values) {
          const sealed = seal(name, value, key);
          await trx.updateTable("secrets").set({ sealed }).where("name", "=", name).execute();
        }
      });
      if (!env[KEY_VARIABLE]) this.#writeKeys([key]);
      return values.length;
    });
  }

  /** The current key, then older ones. The file is read each time, as another process may have rotated it. */
  #keys(): string[] {
    const { [KEY_VARIABLE]: current, [OLD_KEY_VARIABLE]: old } = this.#runtime.env;
    if (current && current.length < MIN_KEY_LENGTH) {
      throw new TalariaError("weak_key", `${KEY_VARIABLE} is shorter than ${MIN_KEY_LENGTH} characters.`, {
        hint: "Use a long random value, such as the output of: openssl rand -hex 32",
      });
    }
    const saved = (readText(this.#keyFile) ?? "").split(/\s+/);
    const keys = [current, ...saved, old].filter((key): key is string => Boolean(key));
    for (const key of keys) this.#runtime.secrets.add(key);
    return keys;
  }

  /** A second key would split the vault in two, so one is made only for an empty vault. */
  async #createKey(): Promise<string> {
    const row = await this.#store.db.selectFrom("secrets").select("name").limit(1).executeTakeFirst();
    if (row) throw this.#locked(row.name);
    const key = newKey();
    this.#writeKeys([key]);
    return key;
  }

  #writeKeys(keys: string[]): void {
    writePrivateFile(this.#keyFile, `${keys.join("\n")}\n`);
  }

  #open(row: Sealed, keys: string[]): string {
    const value = unseal(row, keys);
    if (value === undefined) throw this.#locked(row.name);
    return value;
  }

  #locked(name: string): TalariaError {
    return new TalariaError("vault_locked", `The secret ${name} was stored under a key that this hub does not have.`, {
      hint: `Restore ${this.#keyFile} or ${KEY_VARIABLE}. If the key is lost, remove the secrets and enter them again.`,
    });
  }

  #exclusively<T>(work: () => Promise<T>): Promise<T> {
    return withLock(`${this.#keyFile}.lock`, work);
  }
}

interface Sealed {
  name: string;
  sealed: string;
}

function newKey(): string {
  return randomBytes(32).toString("hex");
}

function seal(name: string, value: string, key: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", hash("sha256", key, "buffer"), nonce).setAAD(Buffer.from(name));
  const body = Buffer.concat([cipher.update(value, "utf8"), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64");
}

function unseal({ name, sealed }: Sealed, keys: string[]): string | undefined {
  const bytes = Buffer.from(sealed, "base64");
  for (const key of keys) {
    try {
      const decipher = createDecipheriv("aes-256-gcm", hash("sha256", key, "buffer"), bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(name)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      // The tag does not verify: it was sealed under another key.
    }
  }
  return undefined;
}
