import { chmodSync, existsSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { McpServerSettings } from "../../src/config/mcp-servers.ts";
import { homeConnection } from "../../src/mcp/client/connections.ts";
import { beginLogin } from "../../src/mcp/oauth/login.ts";
import { serverLogin } from "../../src/mcp/oauth/server-target.ts";
import { secureUrl } from "../../src/mcp/oauth/target.ts";
import { within } from "../../src/runtime/time.ts";
import { startOAuthService } from "../fakes/oauth.ts";
import { LOGIN_LINK, newBrowser } from "../support/browser.ts";
import { freePort } from "../support/http.ts";
import { makeRuntime } from "../support/mcp-client.ts";
import { makeFolder, run, start, writeFiles } from "../support/talaria.ts";

const CALLBACK = /\/callback\?/;

/** A service, a home that names it as `notes`, and a connection such as a running gateway holds. */
async function setUp({ oauth = {}, ...options } = {}) {
  const service = await startOAuthService(options);
  onTestFinished(service.close);
  const entry = { url: service.url, auth: "oauth", oauth };
  const home = makeFolder({ "config.yaml": { mcp_servers: { notes: entry } } });
  const runtime = makeRuntime(home);
  const settings = McpServerSettings.parse(entry);
  const states = [];
  const connection = homeConnection(runtime, "notes", settings, ({ state }) => states.push(state));
  onTestFinished(() => connection.close());
  const path = (suffix = "") => join(home, `mcp-tokens/notes${suffix}.json`);
  const saved = (suffix) => JSON.parse(readFileSync(path(suffix), "utf8"));
  const change = (changes) => writeFileSync(path(), JSON.stringify({ ...saved(), ...changes }));
  const begin = () => beginLogin(serverLogin(runtime, "notes", settings));
  return {
    service,
    home,
    entry,
    runtime,
    connection,
    states,
    path,
    saved,
    change,
    begin,
    expire: () => change({ expires_at: Date.now() / 1000 - 1 }),
    call: async (tool = "read") =>
      (await connection.callTool(tool, {}, { signal: AbortSignal.timeout(30_000) })).content[0].text,
    logIn: async () => {
      const login = await begin();
      await newBrowser().open(login.url);
      await login.done;
      return new URL(login.url).searchParams;
    },
  };
}

describe("logging in", () => {
  test("opens the browser, saves private files in Hermes's format, and logs out at the server too", async () => {
    const { service, home, path, saved } = await setUp();
    writeFiles(home, { browser: `#!/bin/sh\nprintf %s "$1" > "$HOME/opening" && mv "$HOME/opening" "$HOME/opened"\n` });
    chmodSync(join(home, "browser"), 0o755);
    const login = start(home, ["mcp", "login", "notes"], { env: { BROWSER: join(home, "browser") } });
    await expect.poll(() => existsSync(join(home, "opened"))).toBe(true);
    const link = readFileSync(join(home, "opened"), "utf8");
    expect(Object.fromEntries(new URL(link).searchParams)).toMatchObject({
      code_challenge_method: "S256",
      resource: service.url,
    });

    expect((await newBrowser().open(link)).text).toContain("logged in to notes");
    expect(await login.exited).toBe(0);
    expect(saved()).toMatchObject({ token_type: "Bearer", expires_in: 3600, hermes_issuer: service.issuer });
    expect(saved().expires_at).toBeCloseTo(Date.now() / 1000 + 3600, -3);
    expect(saved(".meta").token_endpoint).toBe(`${service.issuer}/token`);
    for (const suffix of ["", ".client", ".meta"]) expect(statSync(path(suffix)).mode & 0o777).toBe(0o600);
    expect(statSync(join(home, "mcp-tokens")).mode & 0o777).toBe(0o700);
    expect((await run(home, ["mcp", "call", "notes", "read"])).stdout).toContain("Buy milk");

    expect((await run(home, ["mcp", "logout", "notes"])).code).toBe(0);
    expect(existsSync(path())).toBe(false);
    expect(service.revokedGrants).toBe(1);
  });

  test("without a browser it prints one link and takes the pasted redirect, and a waiting connection picks it up", async () => {
    const { service, home, connection, call } = await setUp();
    await expect(call()).rejects.toMatchObject({ code: "login_required", hint: "Run: talaria mcp login notes" });
    expect(service.registrations).toBe(0);

    const login = start(home, ["mcp", "login", "notes", "--no-browser"]);
    const [, link] = await login.waitFor(LOGIN_LINK);
    const { url: redirect } = await newBrowser({ stopAt: CALLBACK }).open(link);
    const ofAnotherLogin = redirect.replace(/state=[^&]+/, "state=other");
    expect((await fetch(ofAnotherLogin)).status).toBe(400);
    login.child.stdin.write(`${ofAnotherLogin}\n`);
    await login.waitFor(/not the answer to this login/);
    expect(service.grants).toEqual([]);

    login.child.stdin.write(` <${redirect}>\r\n`);
    expect(await login.exited).toBe(0);
    expect(login.stderr.match(/code_challenge=/g)).toHaveLength(1);
    await expect.poll(() => connection.state).toBe("ready");
    expect(await call()).toBe("Buy milk");
  });

  test("takes the answer at a configured HTTPS callback that a proxy forwards", async () => {
    const port = await freePort();
    const { begin, call } = await setUp({
      oauth: { redirect_uri: "https://agent.example/oauth/done", redirect_port: port },
    });
    const login = await begin();
    const { url } = await newBrowser({ stopAt: /^https:/ }).open(login.url);
    expect(url).toMatch(/^https:\/\/agent\.example\/oauth\/done\?code=/);
    await fetch(url.replace("https://agent.example", `http://127.0.0.1:${port}`));
    await login.done;
    expect(await call()).toBe("Buy milk");
  });

  test("redeems a code once when it comes both by the listener and pasted", async () => {
    const { service, begin } = await setUp();
    const login = await begin();
    const { url } = await newBrowser({ stopAt: CALLBACK }).open(login.url);
    const pasted = [];
    service.beforeToken = () => void pasted.push(login.finish(url));
    expect((await fetch(url)).status).toBe(200);
    await Promise.all(pasted);
    expect(service.grants).toEqual(["authorization_code"]);
  });

  test("the device flow works with a server that publishes only OpenID metadata", async () => {
    const { home, call } = await setUp({ onlyOpenId: true });
    const login = start(home, ["mcp", "login", "notes", "--flow", "device", "--no-browser"]);
    const [, link] = await login.waitFor(LOGIN_LINK);
    const [, code] = await login.waitFor(/there is (\S+)\n/);
    const form = await newBrowser().open(link.split("?")[0]);
    await (await form.press("Next", { user_code: code })).press("Confirm");
    expect(await login.exited).toBe(0);
    expect(await call()).toBe("Buy milk");
  });

  test("a pre-registered client is used as it is, and its secret is not copied", async () => {
    const client = { client_id: "mine", client_secret: "s3cret + more/&=" };
    const redirect_port = await freePort();
    const { service, logIn, call, expire, saved, home, entry } = await setUp({
      clients: [
        {
          ...client,
          redirect_uris: [`http://127.0.0.1:${redirect_port}/callback`],
          grant_types: ["authorization_code", "refresh_token"],
        },
      ],
      oauth: { ...client, redirect_port, token_endpoint_auth_method: "client_secret_basic" },
    });
    await logIn();
    expire();
    expect(await call()).toBe("Buy milk");
    expect(service).toMatchObject({ registrations: 0, grants: ["authorization_code", "refresh_token"] });
    expect(saved(".client")).not.toHaveProperty("client_secret");

    writeFiles(home, { "config.yaml": { mcp_servers: { notes: { ...entry, oauth: { client_id: "another" } } } } });
    expect((await run(home, ["mcp", "test", "notes"])).stderr).toContain("its client has changed");
  });

  test("client credentials need no person, at first or on expiry", async () => {
    const client = { client_id: "robot", client_secret: "robot-secret" };
    const { service, call, expire } = await setUp({
      clients: [{ ...client, grant_types: ["client_credentials"], response_types: [] }],
      oauth: { ...client, flow: "client_credentials" },
    });
    expect(await call()).toBe("Buy milk");
    expire();
    expect(await Promise.all([call(), call()])).toEqual(["Buy milk", "Buy milk"]);
    expect(service.grants).toEqual(["client_credentials", "client_credentials"]);
  });

  test("a call that needs more scope fails alone, and the next login asks for old and new scope", async () => {
    const { logIn, call, connection } = await setUp();
    expect((await logIn()).get("scope")).toBe("notes:read offline_access");
    await expect(call("write")).rejects.toMatchObject({
      code: "scope_required",
      message: expect.stringContaining("notes:write"),
    });
    expect(connection.state).toBe("ready");
    expect((await logIn()).get("scope")).toBe("notes:read notes:write offline_access");
    expect(await call("write")).toBe("Saved");
  });

  test("a configured scope is not widened by what the server would like", async () => {
    const { logIn } = await setUp({ oauth: { scope: ["notes:write"] } });
    for (const asked of [await logIn(), await logIn()]) expect(asked.get("scope")).toBe("notes:write offline_access");
  });

  test("a remote server's endpoints must be HTTPS, or on its own origin", () => {
    const target = { name: "notes", url: "http://notes.example:8080/mcp", settings: {} };
    for (const address of ["https://login.example/token", "http://notes.example:8080/token"]) {
      expect(secureUrl(target, address).href).toBe(address);
    }
    for (const address of ["http://login.example/token", "http://localhost:8080/token", "file:///login"]) {
      expect(() => secureUrl(target, address)).toThrow("not HTTPS");
    }
  });

  test.each([
    ["a refusal", (url) => url.replace(/code=[^&]+/, "error=access_denied"), /answered access_denied/],
    [
      "an answer from another issuer",
      (url) => url.replace(/iss=[^&]+/, "iss=https://other.example"),
      /does not come from/,
    ],
  ])("%s ends the login and keeps the old one", async (_name, alter, message) => {
    const { begin, logIn, call } = await setUp();
    await logIn();
    const login = await begin();
    const { url } = await newBrowser({ stopAt: CALLBACK }).open(login.url);
    await expect(login.finish(alter(url))).rejects.toThrow(message);
    expect(await call()).toBe("Buy milk");
  });

  test("says why it cannot log in, and exits 1", async () => {
    const { home, entry } = await setUp();
    const mcp_servers = {
      slow: { ...entry, oauth: { timeout: 0.2 } },
      down: { ...entry, url: `http://127.0.0.1:${await freePort()}/mcp` },
      elsewhere: { ...entry, url: entry.url.replace("/mcp", "/other") },
      local: { command: "node" },
    };
    writeFiles(home, { "config.yaml": { mcp_servers } });
    const causes = {
      slow: "nobody answered within 0.2 s",
      down: "cannot be reached",
      elsewhere: "calls itself",
      local: "auth: oauth",
    };
    for (const [name, cause] of Object.entries(causes)) {
      expect(await run(home, ["mcp", "login", name, "--no-browser"])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(cause),
      });
    }
  });
});

describe("staying logged in", () => {
  test("five parallel calls and another process share exactly one refresh, which is saved before it is used", async () => {
    const { service, home, logIn, call, expire, saved } = await setUp();
    await logIn();
    await call();
    const old = saved();
    expire();
    const [asked, release] = [Promise.withResolvers(), Promise.withResolvers()];
    service.beforeToken = () => (asked.resolve(), release.promise);

    // The other process holds the lock, with its request unanswered, while these calls find the same expired token.
    const other = run(home, ["mcp", "call", "notes", "read"]);
    await asked.promise;
    service.seen.length = 0;
    const calls = Promise.all(Array.from({ length: 5 }, () => call()));
    await fetch(`${service.issuer}/jwks`);
    release.resolve();

    expect(await calls).toEqual(Array(5).fill("Buy milk"));
    expect((await other).stdout).toContain("Buy milk");
    expect(service).toMatchObject({ grants: ["authorization_code", "refresh_token"], revokedGrants: 0 });
    expect(saved().refresh_token).not.toBe(old.refresh_token);
    expect(new Set(service.seen)).toEqual(new Set([`Bearer ${saved().access_token}`]));
  });

  test("a caller that gives up during a refresh does not lose the new token", async () => {
    const { service, connection, logIn, call, expire } = await setUp();
    await logIn();
    await call();
    expire();
    const impatient = new AbortController();
    service.beforeToken = () => impatient.abort(new Error("stopped"));
    await expect(connection.callTool("read", {}, { signal: impatient.signal })).rejects.toThrow("stopped");
    expect(await call()).toBe("Buy milk");
    expect(service.grants).toEqual(["authorization_code", "refresh_token"]);
  });

  test("a process that is stopped during a refresh saves the new token first", async () => {
    const { service, home, logIn, call, expire } = await setUp();
    await logIn();
    expire();
    const stopped = start(home, ["mcp", "call", "notes", "read"]);
    // The answer is slow enough for a process that does not wait for it to be gone.
    service.beforeToken = async () => void (await within(500, stopped.stop()));
    await stopped.exited;
    await expect.poll(() => service.grants).toHaveLength(2);
    expect(await call()).toBe("Buy milk");
    expect(service.grants).toEqual(["authorization_code", "refresh_token"]);
  });

  test("a login of Hermes's that expired long ago is refreshed before its first request", async () => {
    const { service, logIn, call, path, saved } = await setUp();
    await logIn();
    const { access_token, refresh_token } = saved();
    writeFileSync(
      path(),
      `\uFEFF${JSON.stringify({ access_token, refresh_token, token_type: "Bearer", expires_in: 3600 })}\r\n`,
    );
    utimesSync(path(), 1_700_000_000, 1_700_000_000);
    writeFileSync(path(".meta"), "");
    expect(await call()).toBe("Buy milk");
    expect(service.seen).not.toContain(`Bearer ${access_token}`);
  });

  test("a token that is revoked early is refreshed, and the call goes through", async () => {
    const { service, logIn, call } = await setUp();
    await logIn();
    await call();
    service.forget("AccessToken");
    expect(await Promise.all([call(), call(), call()])).toEqual(Array(3).fill("Buy milk"));
    expect(service.grants).toEqual(["authorization_code", "refresh_token"]);
  });

  test.each(["Grant", "Client"])(
    "when the server forgets the %s, a login is asked for once, and only it registers",
    async (kind) => {
      const { service, connection, states, logIn, call, expire } = await setUp();
      await logIn();
      await call();
      service.forget(kind);
      expire();
      for (let attempt = 0; attempt < 3; attempt++)
        await expect(call()).rejects.toMatchObject({ code: "login_required" });
      expect(states.filter((state) => state === "login_needed")).toHaveLength(1);
      expect(service).toMatchObject({ registrations: 1, grants: ["authorization_code", "refresh_token"] });

      await logIn();
      await expect.poll(() => connection.state).toBe("ready");
      expect(service.registrations).toBe(2);
    },
  );

  test("an outage of the authorization server costs no login", async () => {
    const { service, logIn, call, change, expire } = await setUp();
    await logIn();
    service.beforeToken = () => 503;
    change({ expires_at: Date.now() / 1000 + 50 });
    expect(await call()).toBe("Buy milk");
    expire();
    await expect(call()).rejects.toThrow(/authorization server of notes is not available.*HTTP 503/);
    service.beforeToken = undefined;
    expect(await call()).toBe("Buy milk");
  });

  test("a server that refuses even new tokens causes one refresh, and heals without a login", async () => {
    const { service, logIn, call } = await setUp();
    await logIn();
    service.refusesEveryToken = true;
    for (let attempt = 0; attempt < 3; attempt++)
      await expect(call()).rejects.toMatchObject({ code: "login_required" });
    expect(service.grants).toEqual(["authorization_code", "refresh_token"]);
    service.refusesEveryToken = false;
    expect(await call()).toBe("Buy milk");
  });

  test("tokens are masked, and are not sent to another origin that takes the server's name", async () => {
    const { home, entry, runtime, logIn, call, saved } = await setUp();
    await logIn();
    await call();
    expect(runtime.secrets.mask(`${saved().access_token} ${saved().refresh_token}`)).toBe("[secret] [secret]");

    const other = await startOAuthService();
    onTestFinished(other.close);
    writeFiles(home, { "config.yaml": { mcp_servers: { notes: { ...entry, url: other.url } } } });
    expect((await run(home, ["mcp", "call", "notes", "read"])).stderr).toContain("talaria mcp login notes");
    expect(new Set(other.seen)).toEqual(new Set([null]));
  });
});
