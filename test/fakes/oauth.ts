// A service behind OAuth: a real oidc-provider whose user agrees to everything, and on another origin an MCP server and
// a small API that check its tokens. Refresh tokens are single-use, and a second use revokes the whole grant.
import { generateKeyPairSync } from "node:crypto";
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import Provider from "oidc-provider";
import { serveHttp } from "../support/http.ts";

const SCOPES = "notes:read notes:write";
const KEY = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

export async function startOAuthService({ clients = [], onlyOpenId = false } = {}) {
  const records = new Map();
  const service = {
    /** The grant type of each request to the token endpoint. */
    grants: [],
    registrations: 0,
    revokedGrants: 0,
    /** Awaited before each token request. If it returns a status, that is the answer. */
    beforeToken: undefined,
    refusesEveryToken: false,
    /** The `Authorization` header of each request to the MCP server or the API. */
    seen: [],
    /** Drops every record of a kind, such as `AccessToken`, `Grant` or `Client`. */
    forget(kind) {
      for (const key of records.keys()) if (key.startsWith(`${kind} `)) records.delete(key);
    },
  };

  const authority = await serveHttp((request, response) => void authorize(request, response));
  const mcp = createMcpHandler(notesServer);
  const resource = await serveHttp(getRequestListener(guard, { overrideGlobalObjects: false }));
  const url = `${resource.url}/mcp`;
  const provider = createProvider(authority.url, { clients, records, url });
  provider.on("registration_create.success", () => service.registrations++);
  provider.on("grant.revoked", () => service.revokedGrants++);
  for (const event of ["grant.success", "grant.error"])
    provider.on(event, (ctx) => service.grants.push(ctx.oidc.params.grant_type));

  async function authorize(request, response) {
    const status = request.url === "/token" && (await service.beforeToken?.());
    if (status) return response.writeHead(status).end("Try later.");
    if (onlyOpenId && request.url === "/.well-known/oauth-authorization-server") return response.writeHead(404).end();
    if (!request.url.startsWith("/interaction/")) return provider.callback()(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "ada", clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, params.scope);
    await provider.interactionFinished(request, response, {
      login: { accountId: "ada" },
      consent: { grantId: await grant.save() },
    });
  }

  async function guard(request) {
    const { pathname } = new URL(request.url);
    // Not at the well-known path, so that it is found only through the challenge.
    if (pathname === "/about") return Response.json({ resource: url, authorization_servers: [authority.url] });
    if (pathname.startsWith("/.well-known/")) return new Response(null, { status: 404 });
    service.seen.push(request.headers.get("authorization"));
    const bearer = request.headers.get("authorization")?.replace(/^Bearer /, "");
    const token = (await provider.AccessToken.find(bearer)) ?? (await provider.ClientCredentials.find(bearer));
    const refuse = (status, more) =>
      new Response(null, {
        status,
        headers: { "www-authenticate": `Bearer resource_metadata="${resource.url}/about", ${more}` },
      });
    if (token?.aud !== url || service.refusesEveryToken) return refuse(401, 'scope="notes:read"');
    if (pathname === "/api/me") return Response.json({ user: token.accountId ?? token.clientId, token: bearer });
    if (pathname === "/graphql") return Response.json({ data: { me: token.accountId ?? token.clientId } });
    const body = request.method === "POST" ? await request.json() : undefined;
    if (body?.params?.name === "write" && !token.scopes.has("notes:write"))
      return refuse(403, 'error="insufficient_scope", scope="notes:write"');
    return await mcp.fetch(request, { parsedBody: body });
  }

  return Object.assign(service, {
    url,
    origin: resource.url,
    issuer: authority.url,
    close: () => Promise.all([authority.close(), resource.close()]),
  });
}

function notesServer() {
  const server = new McpServer({ name: "notes", version: "1" });
  const says = (text) => () => ({ content: [{ type: "text", text }] });
  server.registerTool("read", { annotations: { readOnlyHint: true } }, says("Buy milk"));
  server.registerTool("write", {}, says("Saved"));
  return server;
}

function createProvider(issuer, { clients, records, url }) {
  const form = (button) => (ctx, fields) => (ctx.body = fields.replace("</form>", `<button>${button}</button></form>`));
  return new Provider(issuer, {
    clients,
    adapter: (kind) => adapterOf(records, kind),
    jwks: { keys: [KEY] },
    scopes: ["offline_access", ...SCOPES.split(" ")],
    findAccount: (_ctx, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    pkce: { required: () => true },
    issueRefreshToken: (_ctx, client) => client.grantTypeAllowed("refresh_token"),
    expiresWithSession: () => false,
    rotateRefreshToken: true,
    clockTolerance: 0,
    renderError: (ctx, { error }) => (ctx.body = error),
    ttl: {
      AccessToken: 3600,
      ClientCredentials: 3600,
      RefreshToken: 86_400,
      Grant: 86_400,
      DeviceCode: 600,
      Interaction: 600,
      Session: 600,
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      clientCredentials: { enabled: true },
      revocation: { enabled: true, allowedPolicy: () => true },
      deviceFlow: {
        enabled: true,
        userCodeInputSource: form("Next"),
        userCodeConfirmSource: form("Confirm"),
        successSource: (ctx) => (ctx.body = "Done"),
      },
      resourceIndicators: {
        // Only a client that was registered beforehand may leave the resource out, as those of plain APIs do.
        defaultResource: (_ctx, client) =>
          clients.some(({ client_id }) => client_id === client.clientId) ? url : undefined,
        useGrantedResource: (ctx) => clients.some(({ client_id }) => client_id === ctx.oidc.client.clientId),
        getResourceServerInfo: () => ({ scope: SCOPES, accessTokenFormat: "opaque" }),
      },
    },
  });
}

function adapterOf(records, kind) {
  const matching = (field, value) =>
    [...records].filter(([key, record]) => key.startsWith(`${kind} `) && record[field] === value);
  return {
    upsert: async (id, record) => void records.set(`${kind} ${id}`, structuredClone(record)),
    find: async (id) => records.get(`${kind} ${id}`),
    findByUid: async (uid) => matching("uid", uid)[0]?.[1],
    findByUserCode: async (code) => matching("userCode", code)[0]?.[1],
    consume: async (id) => void (records.get(`${kind} ${id}`).consumed = Date.now()),
    destroy: async (id) => void records.delete(`${kind} ${id}`),
    revokeByGrantId: async (grantId) => matching("grantId", grantId).forEach(([key]) => records.delete(key)),
  };
}
