import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startOAuthService } from "../fakes/oauth.ts";
import { LOGIN_LINK, newBrowser } from "../support/browser.ts";
import { freePort } from "../support/http.ts";
import { startHub, textOf } from "../support/hub.ts";
import { makeFolder, run, start, writeFiles } from "../support/talaria.ts";

const CLIENT = { client_id: "hub", client_secret: "the-client-secret" };
const toolkits = { default: { mode: "direct" } };

async function startService(options) {
  const service = await startOAuthService(options);
  onTestFinished(service.close);
  return service;
}

async function logIn(hub, name) {
  const login = start(hub.home, ["hub", "login", name, "--no-browser"]);
  const [, link] = await login.waitFor(LOGIN_LINK);
  await newBrowser().open(link);
  expect(await login.exited).toBe(0);
  return login;
}

function specOf(service, flows) {
  return {
    openapi: "3.0.3",
    info: { title: "Notes", version: "1" },
    servers: [{ url: `${service.origin}/api` }],
    components: { securitySchemes: { login: { type: "oauth2", flows } } },
    paths: { "/me": { get: { operationId: "whoami", responses: { 200: { description: "The user" } } } } },
  };
}

test("a running hub picks up an MCP login, keeps it in the vault, and shares one refresh with another process", async () => {
  const service = await startService();
  const hub = await startHub({ integrations: { notes: { url: service.url, auth: "oauth" } }, toolkits });
  expect((await hub.cli("list")).stdout).toContain("talaria hub login notes");
  expect((await logIn(hub, "notes")).stdout).toContain("notes: 2 tools");
  const client = await hub.connect();
  const read = async () => textOf(await client.callTool({ name: "notes_read", arguments: {} }));
  expect(await read()).toBe("Buy milk");

  service.forget("AccessToken");
  const [asked, release] = [Promise.withResolvers(), Promise.withResolvers()];
  service.beforeToken = () => (asked.resolve(), release.promise);
  const other = hub.cli("call", "notes.read");
  await asked.promise;
  service.seen.length = 0;
  const calls = Promise.all(Array.from({ length: 5 }, read));
  await expect.poll(() => service.seen.length).toBeGreaterThanOrEqual(5);
  release.resolve();
  expect(await calls).toEqual(Array(5).fill("Buy milk"));
  expect((await other).stdout).toContain("Buy milk");
  expect(service).toMatchObject({ grants: ["authorization_code", "refresh_token"], revokedGrants: 0 });

  const files = readdirSync(hub.home, { withFileTypes: true, recursive: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("");
  expect(stored + (await hub.cli("export")).stdout).not.toContain(service.seen.at(-1).replace("Bearer ", ""));

  await hub.cli("logout", "notes");
  await expect.poll(read).toContain("talaria hub login notes");
  expect(service.revokedGrants).toBe(1);
});

test("an OpenAPI integration logs in at the endpoints of its description, refreshes, and never shows its token", async () => {
  const redirect_port = await freePort();
  const redirect_uris = [`http://127.0.0.1:${redirect_port}/callback`];
  const service = await startService({
    clients: [{ ...CLIENT, redirect_uris, grant_types: ["authorization_code", "refresh_token"] }],
  });
  const authorizationCode = {
    authorizationUrl: `${service.issuer}/auth`,
    tokenUrl: `${service.issuer}/token`,
    scopes: {},
  };
  const home = makeFolder({ "notes.yaml": specOf(service, { authorizationCode }) });
  const oauth = { ...CLIENT, redirect_port, scope: "notes:read" };
  const hub = await startHub(
    { integrations: { notes: { openapi: "notes.yaml", auth: "oauth", oauth } }, toolkits },
    { home },
  );
  const client = await hub.connect();
  const me = async () => textOf(await client.callTool({ name: "notes_me_whoami", arguments: {} }));
  expect(await me()).toContain("talaria hub login notes");
  expect(service.seen).toEqual([]);

  await logIn(hub, "notes");
  await expect.poll(me).toContain('"user":"ada","token":"[secret]"');
  service.forget("AccessToken");
  for (const answer of await Promise.all([me(), me(), me()]))
    expect(answer).toContain('"user":"ada","token":"[secret]"');
  expect(service.grants).toEqual(["authorization_code", "refresh_token"]);
});

test("APIs with client credentials need no login", async () => {
  const service = await startService({
    clients: [{ ...CLIENT, grant_types: ["client_credentials"], response_types: [] }],
  });
  const token_url = `${service.issuer}/token`;
  const described = (tokenUrl) => specOf(service, { clientCredentials: { tokenUrl, scopes: {} } });
  const home = makeFolder({ "notes.yaml": described(token_url), "schema.graphql": "type Query { me: String }" });
  const graphql = { graphql: `${service.origin}/graphql`, schema: "schema.graphql", auth: "oauth" };
  const integrations = {
    rest: { openapi: "notes.yaml", auth: "oauth", oauth: CLIENT },
    graph: { ...graphql, oauth: { ...CLIENT, token_url, flow: "client_credentials" } },
    wrong: {
      ...graphql,
      oauth: { ...CLIENT, client_secret: "a-mistyped-secret", token_url, flow: "client_credentials" },
    },
  };
  const hub = await startHub({ integrations }, { home });
  const paths = (await hub.cli("tools", "--json")).json().map(({ path }) => path);
  for (const path of paths.filter((each) => !each.startsWith("wrong")))
    expect((await hub.cli("call", path)).stdout).toContain("hub");
  expect(service.grants).toEqual(["client_credentials", "client_credentials"]);
  expect(await run(home, ["hub", "login", "wrong"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("invalid_client"),
  });

  // A description that comes to name another token endpoint does not get the secret sent there.
  const other = await startService();
  writeFiles(home, { "notes.yaml": described(`${other.issuer}/token`) });
  await hub.cli("refresh", "rest");
  service.forget("ClientCredentials");
  expect((await run(home, ["hub", "call", "rest.me.whoami"])).stdout).toContain("has moved");
  expect(other.grants).toEqual([]);
});
