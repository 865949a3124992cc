import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import { html } from "hono/html";
import { errors, type Client, type InteractionResults, type Provider } from "oidc-provider";
import { alert, page, visible } from "../../auth/page.ts";
import { csrfField, formField, type Site } from "../../auth/session.ts";
import { isLoopback } from "../../http/loopback.ts";
import { shorten } from "../../runtime/text.ts";
import { DEFAULT_TOOLKIT } from "../governance.ts";
import type { Hub } from "../hub.ts";
import { recordsOf } from "./records.ts";
import { SCOPE, toolkitOf } from "./resource.ts";

const ACCOUNT = "owner";
/** How long a consent waits for its client to fetch the first token. */
const UNCLAIMED_MS = 120_000;

interface Question {
  client: Client;
  name: string;
  resource: string;
  toolkit: string;
  redirect: URL;
}

/** Shows the owner who asks for which toolkit, and takes the answer. It belongs behind `requireOwner`. */
export async function consentPage(
  c: Context<{ Bindings: HttpBindings }>,
  hub: Hub,
  site: Site,
  provider: Provider,
): Promise<Response> {
  const { incoming, outgoing } = c.env;
  try {
    const { uid, params } = await provider.interactionDetails(incoming, outgoing);
    const client = await provider.Client.find(String(params.client_id));
    if (!client || uid !== c.req.param("uid")) throw new errors.SessionNotFound("another login");
    const resource = String(params.resource);
    const question = {
      client,
      name: shorten(visible(client.clientName || "Unnamed client"), 80),
      resource,
      toolkit: toolkitOf(site.publicUrl, resource) ?? "",
      redirect: new URL(String(params.redirect_uri)),
    };
    if (c.req.method !== "POST") return await ask(c, question);
    const isAllowed = (await formField(c, "decision")) === "allow";
    const result = isAllowed
      ? await allow(hub, provider, question)
      : { error: "access_denied", error_description: "the owner said no" };
    return c.redirect(await provider.interactionResult(incoming, outgoing, result), 303);
  } catch (error) {
    if (!(error instanceof errors.OIDCProviderError)) throw error;
    const problem =
      "It has expired, was already answered, or began in another browser. Start it again from the client.";
    return await page(c, "This login cannot go on", alert(problem), { status: 400 });
  }
}

function ask(c: Context, { client, name, toolkit, redirect }: Question): Promise<Response> {
  const publisher = URL.parse(client.clientId)?.host;
  const isWeb = /^https?:$/.test(redirect.protocol);
  const place =
    isWeb && !isLoopback(redirect.hostname)
      ? redirect.host
      : `a program on this computer (${redirect.protocol}//${redirect.host})`;
  const body = html`<dl>
      <dt>Client</dt>
      <dd><strong>${name}</strong>, ${publisher ? `as published by ${publisher}` : "by its own account"}</dd>
      <dt>Toolkit</dt>
      <dd>
        <strong>${toolkit}</strong
        >${toolkit === DEFAULT_TOOLKIT ? ", which holds every tool unless you have narrowed it" : ""}
      </dd>
      <dt>Access goes to</dt>
      <dd><strong>${place}</strong></dd>
    </dl>
    <p>
      Allow it only if you have just started this login yourself. Your policies still apply to each call, and
      <code>talaria hub token revoke</code> ends its access.
    </p>
    <form method="post">
      ${csrfField(c)}
      <button name="decision" value="allow" class="main">Allow</button>
      <button name="decision" value="deny">Deny</button>
    </form>`;
  return page(c, "Let this client use a toolkit?", body, { leavesSite: true });
}

async function allow(
  hub: Hub,
  provider: Provider,
  { client, name, resource, toolkit }: Question,
): Promise<InteractionResults> {
  const grant = new provider.Grant({ accountId: ACCOUNT, clientId: client.clientId });
  grant.jti = await hub.tokens.openLogin({ toolkit, name, expiresAt: hub.runtime.now() + UNCLAIMED_MS });
  grant.addOIDCScope(SCOPE);
  grant.addResourceScope(resource, SCOPE);
  await grant.save();
  if (URL.canParse(client.clientId)) await recordsOf(hub, "Client").upsert(client.clientId, client.metadata(), 0);
  hub.runtime.log.info({ login: grant.jti, toolkit }, "The owner let a client use a toolkit.");
  return { login: { accountId: ACCOUNT, remember: false }, consent: { grantId: grant.jti } };
}
