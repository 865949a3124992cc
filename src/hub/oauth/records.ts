// oidc-provider's storage. A login lives as long as its row among the hub's tokens, so `hub token revoke` ends all of it.
import type { Kysely } from "kysely";
import Provider, { errors, type Adapter, type AdapterPayload } from "oidc-provider";
import { digest } from "../../runtime/digest.ts";
import type { Hub } from "../hub.ts";
import type { HubTables } from "../schema.ts";
import type { OAuthTables } from "./tables.ts";

/** A login ends when it has not been renewed for this long. */
export const LOGIN_SECONDS = 90 * 86_400;
/** Anyone may register a client, so only the newest of those without a login are kept. */
const MAX_UNUSED_CLIENTS = 200;

type Db = Kysely<HubTables & OAuthTables>;

export function recordsOf(hub: Hub, kind: string): Adapter {
  const db = hub.store.db.withTables<OAuthTables>() as Db;
  const { now } = hub.runtime;

  async function upsert(id: string, { jti: _secret, ...payload }: AdapterPayload, seconds?: number): Promise<void> {
    const expires_at = seconds ? now() + seconds * 1000 : null;
    if (kind === "AccessToken") await issueAccessToken(id, payload.grantId ?? "", expires_at ?? 0);
    if (payload.client_secret) payload.client_secret = digest(payload.client_secret);
    const row = { payload: JSON.stringify(payload), expires_at };
    const grant_id = kind === "Grant" ? id : (payload.grantId ?? null);
    const client = payload.clientId ? digest(payload.clientId) : null;
    await db.transaction().execute(async (trx) => {
      await trx.deleteFrom("oauth_records").where("expires_at", "<", now()).execute();
      await trx
        .insertInto("oauth_records")
        .values({ kind, id: digest(id), grant_id, client, created_at: now(), ...row })
        .onConflict((conflict) => conflict.columns(["kind", "id"]).doUpdateSet(row))
        .execute();
      if (kind === "Client") await prune(trx);
    });
  }

  async function issueAccessToken(secret: string, grantId: string, expiresAt: number): Promise<void> {
    const isIssued = await hub.tokens.renewLogin(grantId, now() + LOGIN_SECONDS * 1000, { secret, expiresAt });
    if (!isIssued) throw new errors.InvalidGrant("the login was revoked");
  }

  async function find(id: string): Promise<AdapterPayload | undefined> {
    // A metadata document is read afresh for each login. Its saved copy serves renewals, which its host cannot then break.
    if (kind === "Client" && id.startsWith("https:") && isLoginRequest()) return undefined;
    const query = db.selectFrom("oauth_records").selectAll().where("kind", "=", kind).where("id", "=", digest(id));
    const row = await query.executeTakeFirst();
    if (!row || (kind === "Grant" && !(await hub.tokens.hasLogin(id)))) return undefined;
    const payload = JSON.parse(row.payload) as AdapterPayload;
    return kind === "Client" ? payload : { ...payload, jti: id, consumed: row.consumed_at ?? undefined };
  }

  /** Of two requests that bring one code or refresh token at once, the second is a replay too. */
  async function consume(id: string): Promise<void> {
    const { numUpdatedRows } = await db
      .updateTable("oauth_records")
      .set({ consumed_at: now() })
      .where("kind", "=", kind)
      .where("id", "=", digest(id))
      .where("consumed_at", "is", null)
      .executeTakeFirst();
    if (numUpdatedRows > 0) return;
    const grantId = (await find(id))?.grantId;
    if (grantId) await hub.tokens.revoke({ id: grantId });
    throw new errors.InvalidGrant("it was already used");
  }

  async function destroy(id: string): Promise<void> {
    if (kind === "Grant") await hub.tokens.revoke({ id });
    await db.deleteFrom("oauth_records").where("kind", "=", kind).where("id", "=", digest(id)).execute();
  }

  async function revokeByGrantId(grantId: string): Promise<void> {
    await db.deleteFrom("oauth_records").where("kind", "=", kind).where("grant_id", "=", grantId).execute();
  }

  const nothing = (): Promise<undefined> => Promise.resolve(undefined);
  const adapter = { upsert, find, consume, destroy, revokeByGrantId, findByUid: nothing, findByUserCode: nothing };
  // The provider remembers no browser. The owner's session is ours, and each login asks for consent again.
  return kind === "Session" ? { ...adapter, upsert: nothing, find: nothing, destroy: nothing } : adapter;
}

/** Whether the provider is serving a browser, and not a client that comes for tokens. */
export function isLoginRequest(): boolean {
  return !["token", "revocation"].includes(Provider.ctx?.oidc.route ?? "");
}

/** Removes what is left of ended logins, then the oldest clients that have none. */
async function prune(db: Db): Promise<void> {
  const logins = db.selectFrom("tokens").select("id");
  await db.deleteFrom("oauth_records").where("grant_id", "is not", null).where("grant_id", "not in", logins).execute();
  const used = db
    .selectFrom("oauth_records")
    .select("client")
    .where("kind", "=", "Grant")
    .$castTo<{ client: string }>();
  const clients = db.selectFrom("oauth_records").select("id").where("kind", "=", "Client");
  const newest = clients.where("id", "not in", used).orderBy("created_at", "desc").limit(MAX_UNUSED_CLIENTS);
  await db
    .deleteFrom("oauth_records")
    .where("kind", "=", "Client")
    .where("id", "not in", used)
    .where("id", "not in", newest)
    .execute();
}
