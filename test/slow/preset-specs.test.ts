// The presets of HTTP APIs: each real description, in front of a stand-in that checks the key as the service does.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sendJson, startApi } from "../support/api.ts";
import { LOGIN_LINK, newBrowser } from "../support/browser.ts";
import { freePort } from "../support/http.ts";
import { presetHome } from "../support/presets.ts";
import { start, TEST_DATA } from "../support/talaria.ts";

const KEY = "the-key-of-the-service";
const spec = (file) => (response) => response.end(readFileSync(join(TEST_DATA, "openapi", file)));

/** Routes that want `header` to be `value`. An answer is a function of the query: a body, or none for a 204. */
function guarded([header, value], refusal, answers) {
  const route =
    (answer) =>
    (response, { headers, url }) => {
      if (headers[header] !== value) return sendJson(response, 401, refusal);
      const body = answer(new URLSearchParams(url.split("?")[1]));
      return body ? sendJson(response, 200, body) : response.writeHead(204).end();
    };
  return Object.fromEntries(Object.entries(answers).map(([path, answer]) => [path, route(answer)]));
}

const BEARER = ["authorization", `Bearer ${KEY}`];

describe.skipIf(!TEST_DATA)("presets on real descriptions", () => {
  test("dockhand reads containers, and asks before a GET that deploys or shows secrets", async () => {
    const api = await startApi({
      "/api/docs": spec("dockhand.json.gz"),
      ...guarded(
        BEARER,
        { error: "Unauthorized" },
        {
          "/api/environments": () => [{ id: 1, name: "home" }],
          "/api/containers": (query) => (query.get("env") === "1" ? [{ name: "web" }] : []),
        },
      ),
    });
    const { add, refusal, call, verdicts, hub } = presetHome();
    expect(await refusal("dockhand", { url: api.url, token: "a-wrong-token" })).toContain("401");
    await add("dockhand", { url: `${api.url}/`, token: KEY });
    expect((await call("dockhand.containers.getApiContainers", { env: 1 })).text).toContain("web");
    expect(api.last().headers.accept).toBe("application/json");
    expect((await hub("describe", "dockhand.containers.getApiContainers")).stdout).toContain("Give env");

    const { allow, ask, block } = await verdicts();
    expect(allow.filter((name) => !/\.get[A-Z]/.test(name))).toEqual([]);
    expect(allow).toEqual(
      expect.arrayContaining(["stacks.getApiStacks", "containers.getApiContainersIdLogs", "images.getApiImages"]),
    );
    expect(ask).toEqual(
      expect.arrayContaining([
        "git.getApiGitStacksIdWebhook",
        "git.getApiGitWebhookId",
        "environments.getApiEnvironments",
        "containers.getApiContainersId",
        "containers.getApiContainersIdInspect",
        "containers.getApiContainersIdFilesContent",
        "stacks.getApiStacksNameEnvRaw",
        "system.getApiSystemFilesContent",
        "volumes.getApiVolumesNameExport",
        "backup.getApiBackupDestinationsId",
        "backup.getApiBackupSnapshotsIdDump",
      ]),
    );
    expect(block).toEqual(expect.arrayContaining(["containers.getApiContainersIdLogsStream", "events.getApiEvents"]));
    expect(block.filter((name) => !/\.get[A-Z]/.test(name))).toEqual([]);
  });

  test("pocket-id pages through users, and asks before it shows a token", async () => {
    const site = await startApi({ "/swagger.yaml": spec("pocket-id.swagger.yaml") });
    const users = (query) => ({
      data: [{ username: `user-${query.get("pagination[page]") ?? 1}` }],
      pagination: { totalPages: 2 },
    });
    const api = await startApi(
      guarded(["x-api-key", KEY], { error: "You are not signed in" }, { "/api/users": users }),
    );
    const { add, refusal, call, verdicts } = presetHome();
    const settings = { url: api.url, spec: `${site.url}/swagger.yaml` };
    expect(await refusal("pocket-id", { ...settings, api_key: "a-wrong-key" })).toContain("401");
    await add("pocket-id", { ...settings, api_key: KEY });
    expect(site.last().headers["x-api-key"]).toBeUndefined();
    expect((await call("pocket-id.users.getUsers", { "pagination[page]": 2 })).text).toContain("user-2");

    const { allow, ask } = await verdicts();
    expect(allow.filter((name) => !/\.get[A-Z]/.test(name))).toEqual([]);
    expect(ask.filter((name) => /\.get[A-Z]/.test(name))).toEqual([
      "applicationConfiguration.getApplicationConfigurationAll",
      "oidc.getOidcClientsScimServiceProvider",
      "users.getSignupTokens",
    ]);
  });

  test("pelican serves either API, from the panel's description or a saved one", async () => {
    const refusal = { errors: [{ code: "AuthenticationException", status: "401", detail: "Unauthenticated." }] };
    const api = await startApi({
      "/docs/api/client.json": spec("pelican-client.json"),
      "/docs/api/application.json": (response) => response.writeHead(403).end(),
      ...guarded(BEARER, refusal, {
        "/api/client/account": () => ({ object: "user", attributes: { username: "ada" } }),
        "/api/client/": (query) => ({
          object: "list",
          data: [],
          meta: { pagination: { per_page: Number(query.get("per_page")) } },
        }),
        "/api/application/servers": () => ({ object: "list", data: [{ object: "server", attributes: { id: 1 } }] }),
      }),
    });
    const home = presetHome();
    expect(await home.refusal("pelican", { url: api.url, api_key: "a-wrong-key" })).toContain("401");
    await home.add("pelican", { url: api.url, api_key: KEY });
    expect((await home.call("pelican.base.apiClientIndex")).text).toMatch(/^approval_required/);
    await home.hub("policy", "add", "pelican.base.*", "allow");
    expect((await home.call("pelican.base.apiClientIndex", { per_page: "5" })).text).toContain('"per_page":5');
    const admin = { name: "admin", url: api.url, api: "application", api_key: KEY };
    expect(await home.refusal("pelican", admin)).toMatch(/403[^]*--spec/);
    await home.add("pelican", { ...admin, spec: join(TEST_DATA, "openapi/pelican-application.json") });
    expect(api.last().url).toBe("/api/application/servers");

    const { allow, ask } = await home.verdicts();
    expect(allow).toEqual(expect.arrayContaining(["server.apiClientServerResources", "serverBackup.backupIndex"]));
    expect(ask).toEqual(
      expect.arrayContaining([
        "node.nodesNodeConfiguration",
        "server.applicationServers",
        "server.apiClientServerView",
        "serverFile.fileContents",
        "serverFile.serversFileUpload",
        "serverBackup.backupDownload",
        "serverDatabase.databaseIndex",
        "serverWebsocket.apiClientServerWs",
      ]),
    );
  });

  test("spotify logs in, plays and pages freely, and asks before it changes a playlist", async () => {
    const port = await freePort();
    let asked;
    const accounts = await startApi({
      "/spec.yaml": spec("spotify.yml"),
      "/authorize"(response, { url }) {
        asked = new URLSearchParams(url.split("?")[1]);
        if (asked.get("redirect_uri") !== `http://127.0.0.1:${port}/callback`)
          return response.writeHead(400).end("Invalid redirect URI");
        response.writeHead(302, { location: `${asked.get("redirect_uri")}?code=c&state=${asked.get("state")}` }).end();
      },
      "/api/token"(response, { body }) {
        const verifier = new URLSearchParams(String(body)).get("code_verifier");
        if (hash("sha256", verifier, "base64url") !== asked.get("code_challenge"))
          return sendJson(response, 400, { error: "invalid_grant" });
        sendJson(response, 200, {
          access_token: KEY,
          token_type: "Bearer",
          expires_in: 3600,
          refresh_token: "the-refresh-token",
        });
      },
    });
    const api = await startApi(
      guarded(
        BEARER,
        { error: { status: 401, message: "Invalid access token" } },
        {
          "/v1/me": () => ({ id: "ada" }),
          "/v1/me/playlists": (query) => ({ items: [], offset: Number(query.get("offset")), next: null }),
          "/v1/me/player/pause": () => undefined,
        },
      ),
    );
    const { home, add, call, verdicts, hub } = presetHome();
    const settings = {
      client_id: "my-app",
      port,
      url: `${api.url}/v1`,
      accounts_url: accounts.url,
      spec: `${accounts.url}/spec.yaml`,
    };
    expect((await add("spotify", settings)).stderr).toContain("talaria hub login spotify");
    const login = start(home, ["hub", "login", "spotify", "--no-browser"]);
    await newBrowser().open((await login.waitFor(LOGIN_LINK))[1]);
    expect(await login.exited).toBe(0);
    expect(asked.get("scope").split(" ")).toContain("user-modify-playback-state");

    await hub("refresh", "spotify");
    expect(api.last().url).toBe("/v1/me");
    expect((await call("spotify.player.pauseAUsersPlayback")).isError).toBeFalsy();
    expect((await call("spotify.playlists.getAListOfCurrentUsersPlaylists", { offset: 20 })).text).toContain(
      '"offset":20',
    );
    const { allow, ask } = await verdicts();
    expect(allow.filter((name) => !/^player\.|\.(get|check)/.test(name))).toEqual([]);
    expect(ask).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/^playlists.reorderOrReplace/),
        expect.stringMatching(/^library.remove/),
      ]),
    );
  });
});
