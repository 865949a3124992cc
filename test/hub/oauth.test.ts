import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { auth, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { makeAuthority } from "../fakes/certificates.ts";
import { calls } from "../fakes/model.ts";
import { startAgent } from "../support/agent.ts";
import { LOGIN_LINK, newBrowser, openAsOwner, ownerApproves } from "../support/browser.ts";
import { serveHttp } from "../support/http.ts";
import { connectClient, REVISIONS, startHub, textOf } from "../support/hub.ts";
import { startOwnedHub } from "../support/owner.ts";
import { makeFolder, run, start } from "../support/talaria.ts";

const REDIRECT = "http://127.0.0.1:1/callback";
const VERIFIER = "v".repeat(43);
const authority = makeAuthority();
setDefaultCACertificates([...getCACertificates(), authority.cert]);
const caFile = () => join(makeFolder({ "ca.pem": authority.cert }), "ca.pem");
const stopsAtClient = () => newBrowser({ stopAt: /^(http:\/\/127\.0\.0\.1:1\/|cursor:)/ });

async function serveHttps(handler) {
  const server = await serveHttp(undefined, { server: createServer(authority.issue("127.0.0.1"), handler) });
  onTestFinished(server.close);
  return { ...server, url: `https://127.0.0.1:${server.port}` };
}

/** `talaria mcp login hub`, approved by the owner. */
async function approveLogin(home, browser) {
  const login = start(home, ["mcp", "login", "hub", "--no-browser"]);
  await ownerApproves((await login.waitFor(LOGIN_LINK))[1], browser);
  expect(await login.exited).toBe(0);
}

/** Logs a new home in. `call` then calls a tool with that login. */
async function logInOurClient(entry, browser) {
  const home = makeFolder({ "config.yaml": { mcp_servers: { hub: { auth: "oauth", ...entry } } } });
  await approveLogin(home, browser);
  return { call: () => run(home, ["mcp", "call", "hub", "demo_echo", '{"text":"hello"}']) };
}

/** A client that speaks the protocol by hand, so that a test can get one thing wrong. */
function plainClient(hub) {
  const post = async (path, init) => {
    const response = await fetch(`${hub.url}/oauth/${path}`, { method: "POST", ...init });
    return { status: response.status, ...JSON.parse((await response.text()) || "{}") };
  };
  const present = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined));
  const client = {
    credentials: {},
    async register(metadata = {}) {
      const body = JSON.stringify({
        client_name: "Plain",
        redirect_uris: [REDIRECT],
        token_endpoint_auth_method: "none",
        ...metadata,
      });
      const answer = await post("register", { body, headers: { "content-type": "application/json" } });
      client.credentials = { client_id: answer.client_id, client_secret: answer.client_secret };
      return answer;
    },
    link: (params = {}) => {
      const pkce = { code_challenge: hash("sha256", VERIFIER, "base64url"), code_challenge_method: "S256" };
      const { client_id } = client.credentials;
      const fields = {
        client_id,
        response_type: "code",
        redirect_uri: REDIRECT,
        resource: hub.urlOf("hermes"),
        ...pkce,
      };
      return `${hub.url}/oauth/authorize?${present({ ...fields, ...params }).toString()}`;
    },
    code: async (params) =>
      new URL((await ownerApproves(client.link(params), stopsAtClient())).url).searchParams.get("code"),
    post: (path, fields) => post(path, { body: present({ ...client.credentials, ...fields }) }),
    redeem: (code, fields) =>
      client.post("token", {
        grant_type: "authorization_code",
        code,
        code_verifier: VERIFIER,
        redirect_uri: REDIRECT,
        ...fields,
      }),
    refresh: ({ refresh_token }, fields) =>
      client.post("token", { grant_type: "refresh_token", refresh_token, ...fields }),
    logIn: async (params) => await client.redeem(await client.code(params)),
  };
  return client;
}

async function statusAt(hub, toolkit, token) {
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  const clientInfo = { name: "test", version: "1" };
  const params = { protocolVersion: REVISIONS[0], capabilities: {}, clientInfo };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
  const response = await fetch(hub.urlOf(toolkit), { method: "POST", headers, body });
  await response.text();
  return response.status;
}

describe("logging in to the hub", () => {
  test("our own client logs in and calls a tool, stays logged in over a restart, and is listed and revoked", async () => {
    const first = await startOwnedHub();
    const { call } = await logInOurClient({ url: first.urlOf("hermes").replace("127.0.0.1", "localhost") });
    expect((await call()).stdout).toContain("hello");
    await first.stop();

    const hub = await startHub(first.file, { home: first.home, port: first.port });
    expect((await call()).stdout).toContain("hello");
    const listed = (await hub.cli("token", "list", "--json")).json();
    expect(listed).toMatchObject([{ name: "Talaria", toolkit: "hermes" }]);
    await hub.cli("token", "revoke", listed[0].id);
    expect(await call()).toMatchObject({ code: 1, stderr: expect.stringContaining("talaria mcp login hub") });
    expect(hub.stdout + hub.stderr + first.stdout + first.stderr).not.toMatch(/oidc-provider|error/i);
  });

  test("a running gateway asks once for a login, picks it up, and its model calls the tool", async () => {
    const hub = await startOwnedHub();
    const script = ({ last }) =>
      last.role === "tool" ? `It said ${last.content}` : calls("mcp_hub_demo_echo", { text: "hello" });
    const agent = await startAgent(script, {
      config: { mcp_servers: { hub: { url: hub.urlOf("hermes"), auth: "oauth" } } },
    });
    await expect.poll(agent.notices).toContain("hub needs a login");

    await approveLogin(agent.home);
    await expect.poll(() => agent.ask("Echo it.")).toContain("hello");
    expect(agent.notices().match(/needs a login/g)).toHaveLength(1);
  });

  test("the stock TypeScript client logs in, refreshes, and calls a tool on both revisions", async () => {
    const hub = await startOwnedHub();
    const kept = {};
    const keeps = (name) => (value) => void (kept[name] = value);
    const provider = {
      redirectUrl: REDIRECT,
      clientMetadata: { client_name: "Stock", redirect_uris: [REDIRECT], token_endpoint_auth_method: "none" },
      clientInformation: () => kept.client,
      saveClientInformation: keeps("client"),
      tokens: () => kept.tokens,
      saveTokens: keeps("tokens"),
      codeVerifier: () => kept.verifier,
      saveCodeVerifier: keeps("verifier"),
      discoveryState: () => kept.discovery,
      saveDiscoveryState: keeps("discovery"),
      redirectToAuthorization: keeps("link"),
    };
    const transport = () => new StreamableHTTPClientTransport(new URL(hub.urlOf("hermes")), { authProvider: provider });
    const refused = transport();
    await expect(connectClient(refused)).rejects.toThrow("Unauthorized");
    await refused.finishAuth(new URL((await ownerApproves(kept.link, stopsAtClient())).url).searchParams);

    for (const revision of REVISIONS) {
      const old = kept.tokens.refresh_token;
      expect(await auth(provider, { serverUrl: hub.urlOf("hermes") })).toBe("AUTHORIZED");
      expect(kept.tokens.refresh_token).not.toBe(old);
      const client = await connectClient(transport(), { revision });
      expect(textOf(await client.callTool({ name: "demo_echo", arguments: { text: "hello" } }))).toContain("hello");
    }
  });

  test("works behind an HTTPS proxy that adds a path and rewrites Host, and still wants credentials", async () => {
    const proxy = await serveHttps((incoming, outgoing) => {
      if (!incoming.url.startsWith("/hub/")) return outgoing.writeHead(404).end();
      const headers = { ...incoming.headers, host: `127.0.0.1:${hub.port}`, "x-forwarded-host": "wrong.example" };
      const forward = request(hub.url + incoming.url.slice("/hub".length), { method: incoming.method, headers });
      incoming
        .pipe(forward)
        .on("response", (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)));
    });
    const publicUrl = `${proxy.url}/hub`;
    const hub = await startOwnedHub({ args: ["--public-url", publicUrl] });
    expect(hub.stderr).toContain(`${publicUrl}/setup?token=`);
    expect((await fetch(`${publicUrl}/mcp/toolkits/hermes`, { method: "POST" })).status).toBe(401);
    expect((await newBrowser().open(`${publicUrl}/approvals`)).url).toBe(`${publicUrl}/login?next=%2Fapprovals`);

    const browser = newBrowser();
    const { call } = await logInOurClient({ url: `${publicUrl}/mcp/toolkits/hermes`, ssl_verify: caFile() }, browser);
    expect((await call()).stdout).toContain("hello");
    const session = [...browser.cookies.values()].find(({ pair }) => pair.startsWith("talaria_session="));
    expect(session.line).toMatch(/Path=\/hub\/; HttpOnly; Secure; SameSite=Lax/);
  });

  test("a metadata document names the client, and its login outlives the document's host", async () => {
    let requests = 0;
    const host = await serveHttps((_incoming, outgoing) => {
      requests++;
      outgoing.end(
        JSON.stringify({ client_id, client_name: "Published", redirect_uris: ["http://127.0.0.1/callback"] }),
      );
    });
    const client_id = `${host.url}/client.json`;
    const env = { NODE_EXTRA_CA_CERTS: caFile() };

    const wary = await startOwnedHub({ env });
    const refusal = await newBrowser().open(plainClient(wary).link({ client_id }));
    expect(refusal).toMatchObject({ status: 400, text: expect.stringContaining("metadata document") });
    expect(requests).toBe(0);
    await wary.stop();

    const same = { home: wary.home, port: wary.port };
    const hub = await startHub(wary.file, { ...same, env: { ...env, TALARIA_OAUTH_DOCUMENT_HOSTS: "127.0.0.1" } });
    const client = Object.assign(plainClient(hub), { credentials: { client_id } });
    expect((await openAsOwner(client.link())).text).toContain(`Published, as published by 127.0.0.1:${host.port}`);
    const tokens = await client.logIn();
    const { call } = await logInOurClient({ url: hub.urlOf("hermes"), oauth: { client_metadata_url: client_id } });
    expect((await call()).stdout).toContain("hello");
    await Promise.all([host.close(), hub.stop()]);

    await startHub(wary.file, same);
    expect(await statusAt(hub, "hermes", (await client.refresh(tokens)).access_token)).toBe(200);
  });
});

describe("tokens", () => {
  test("one is good for its toolkit alone, and no token, code or secret is stored as it is", async () => {
    const hub = await startOwnedHub();
    const client = plainClient(hub);
    const { client_secret } = await client.register({ token_endpoint_auth_method: "client_secret_post" });
    const code = await client.code();
    expect(await client.redeem(code, { client_secret: "wrong" })).toMatchObject({ error: "invalid_client" });
    const tokens = await client.redeem(code);

    expect(await statusAt(hub, "hermes", tokens.access_token)).toBe(200);
    for (const toolkit of ["default", "other"]) {
      expect(await statusAt(hub, toolkit, tokens.access_token)).toBe(401);
      expect(await client.refresh(tokens, { resource: hub.urlOf(toolkit) })).toMatchObject({ error: "invalid_target" });
    }
    expect(await statusAt(hub, "hermes", tokens.refresh_token)).toBe(401);
    const page = await fetch(`${hub.url}/approvals`, { headers: { authorization: `Bearer ${tokens.access_token}` } });
    expect(new URL(page.url).pathname).toBe("/login");

    const files = readdirSync(hub.home).filter((name) => /^hub\.db(-wal)?$/.test(name));
    const stored = files.map((name) => readFileSync(join(hub.home, name), "latin1")).join("") + hub.stderr;
    expect(stored).toContain(client.credentials.client_id);
    for (const secret of [tokens.access_token, tokens.refresh_token, code, client_secret])
      expect(stored).not.toContain(secret);
  });

  test("a replay, a revocation or the toolkit's removal ends the whole login", async () => {
    const hub = await startOwnedHub();
    const client = plainClient(hub);
    await client.register();
    const endings = {
      replay: ({ first }) => client.refresh(first),
      reusedCode: ({ code }) => client.redeem(code),
      race: ({ last }) => Promise.all([client.refresh(last), client.refresh(last)]),
      revokedRefreshToken: ({ last }) => client.post("revoke", { token: last.refresh_token }),
      revokedAccessToken: ({ last }) => client.post("revoke", { token: last.access_token }),
      async newToolkitOfThatName() {
        await hub.apply({ ...hub.file, toolkits: {} });
        await hub.apply(hub.file);
      },
    };
    for (const [name, end] of Object.entries(endings)) {
      const code = await client.code();
      const first = await client.redeem(code);
      const last = await client.refresh(first);
      expect(await statusAt(hub, "hermes", last.access_token)).toBe(200);
      await end({ code, first, last });
      const after = {
        name,
        status: await statusAt(hub, "hermes", last.access_token),
        error: (await client.refresh(last)).error,
      };
      expect(after).toEqual({ name, status: 401, error: "invalid_grant" });
    }
    expect((await hub.cli("token", "list", "--json")).json()).toEqual([]);
  });
});

describe("asking for a login", () => {
  test("a faulty request never reaches the owner, and the owner can say no", async () => {
    const hub = await startOwnedHub();
    const client = plainClient(hub);
    await client.register();
    const errorOf = async (link) => new URL((await stopsAtClient().open(link)).url).searchParams.get("error");
    expect(await errorOf(client.link({ code_challenge: undefined, code_challenge_method: undefined }))).toBe(
      "invalid_request",
    );
    expect(await errorOf(client.link({ code_challenge_method: "plain" }))).toBe("invalid_request");
    expect(await errorOf(client.link({ resource: hub.urlOf("missing") }))).toBe("invalid_target");
    expect(await errorOf(client.link({ resource: "https://other.example/mcp" }))).toBe("invalid_target");
    expect(await errorOf(`${client.link()}&resource=${hub.urlOf("other")}`)).toBe("invalid_target");
    const unregistered = await stopsAtClient().open(client.link({ redirect_uri: "http://127.0.0.1:1/other" }));
    expect(unregistered).toMatchObject({ status: 400, text: expect.stringContaining("redirect_uri") });
    expect(await client.redeem(await client.code(), { code_verifier: "w".repeat(43) })).toMatchObject({
      error: "invalid_grant",
    });

    const browser = stopsAtClient();
    const consent = await openAsOwner(client.link(), browser);
    expect(await consent.press("Allow", { csrf: "stale" })).toMatchObject({ status: 403 });
    expect((await openAsOwner(consent.url)).text).toContain("began in another browser");
    expect((await consent.press("Deny")).url).toContain("error=access_denied");
    // A client that was let in once is asked about again.
    await ownerApproves(client.link(), browser);
    expect((await browser.open(client.link({ prompt: "none" }))).url).toContain("error=login_required");
  });

  test("clients with other habits get in, and their names stay text", async () => {
    const hub = await startOwnedHub();
    const client = plainClient(hub);
    const scope = "openid profile email offline_access";
    const redirect_uri = "cursor://editor/oauth/callback";
    await client.register({
      scope,
      client_name: "<b>Bold</b>\u202E",
      redirect_uris: [redirect_uri],
      grant_types: ["authorization_code"],
    });
    const params = { scope, redirect_uri, resource: undefined, prompt: "consent", nonce: "n" };
    const consent = await openAsOwner(client.link(params));
    expect(consent.html).toContain("&lt;b&gt;Bold&lt;/b&gt;\\u{202e}");
    expect(consent.text).toContain("default, which holds every tool");
    const tokens = await client.redeem(await client.code(params), { redirect_uri });
    expect(await statusAt(hub, "default", (await client.refresh(tokens)).access_token)).toBe(200);
  });

  test("registration is bounded in size, rate and number, and a client with a login is never pushed out", async () => {
    let hub = await startOwnedHub();
    const { file, home, port } = hub;
    const [kept, unused, crowd] = [plainClient(hub), plainClient(hub), plainClient(hub)];
    await Promise.all([kept.register(), unused.register()]);
    const tokens = await kept.logIn();
    expect(await crowd.register({ client_name: "x".repeat(9000) })).toMatchObject({ error: "invalid_client_metadata" });

    // The rate is counted in memory, so a restart stands in for a minute's wait.
    for (let round = 0; round < 4; round++) {
      await hub.stop();
      hub = await startHub(file, { home, port });
      for (let count = 0; count < 60; count++) expect((await crowd.register()).status).toBe(201);
      expect((await plainClient(hub).register()).status).toBe(429);
    }
    expect(await kept.refresh(tokens)).toMatchObject({ status: 200 });
    expect(await crowd.refresh(tokens)).toMatchObject({ error: "invalid_grant" });
    expect(await unused.refresh(tokens)).toMatchObject({ error: "invalid_client" });
  });
});

test("a login to a mistyped toolkit is refused, and does not ask for the default one", async () => {
  const hub = await startOwnedHub();
  const entry = { url: `${hub.url}/mcp/toolkits/hermse`, auth: "oauth" };
  const home = makeFolder({ "config.yaml": { mcp_servers: { hub: entry } } });
  const { code, stderr } = await run(home, ["mcp", "login", "hub", "--no-browser"]);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("There is no toolkit hermse") });
});
