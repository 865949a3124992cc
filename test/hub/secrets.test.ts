import { copyFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepare } from "../../src/hub/admin/prepare.ts";
import { fill } from "../../src/hub/placeholders.ts";
import { bankSpec } from "../fakes/bank.ts";
import { startHub, textOf } from "../support/hub.ts";
import { run } from "../support/talaria.ts";
import { databaseBytes, errorOf, hubFile, newBank, newBankApi, newCli, STDIO_BANK } from "./bank.ts";

const keyed = (bank) => ({ url: bank.url, headers: { Authorization: "Bearer ${BANK_KEY}" } });

test("credentials reach their upstream, and no result, error, log, export or database file", async () => {
  const [bank, api] = await Promise.all([newBank(), newBankApi()]);
  const [key, pin, query, password] = ["plain words one", "plain-words-two", "plain words/three", "plain-words-four"];
  const integrations = {
    bank: keyed(bank),
    local: { ...STDIO_BANK, env: { BANK_PIN: "${LOCAL_TOKEN}" } },
    api: { openapi: api.specUrl, query: { appid: query }, basic: { username: "me", password } },
  };
  const env = { BANK_KEY: key, LOCAL_TOKEN: pin, TALARIA_LOG_LEVEL: "debug" };
  const applied = await startHub(hubFile(integrations), { env });
  await applied.stop();
  // The vault alone has them now.
  const hub = await startHub(undefined, { home: applied.home, env: { TALARIA_LOG_LEVEL: "debug" } });
  const client = await hub.connect();

  const seen = [];
  for (const name of ["bank_leak", "local_leak"]) {
    for (const args of [{}, { as: "error" }, { as: "exception" }, { as: "error", padding: 1975 }]) {
      const result = await client.callTool(
        { name, arguments: args },
        { onprogress: (progress) => seen.push(progress) },
      );
      expect(textOf(result)).toMatch(/You sent (Bearer )?\[secret\]/);
      seen.push(result);
    }
  }
  seen.push(await client.callTool({ name: "api_account_echo" }));
  await client.callTool({ name: "bank_balance", arguments: { note: key } });
  await client.callTool({ name: "bank_transfer", arguments: { to: key, amount: 1 } });
  await api.close();
  seen.push(await client.callTool({ name: "api_account_echo" }));
  await hub.stop();

  const basic = btoa(`me:${password}`);
  expect(new Set(bank.credentials)).toEqual(new Set([`Bearer ${key}`]));
  expect(bank.calls.at(-1)).toEqual(["balance", { note: key }]);
  expect(api.requests.at(-1)).toMatchObject({
    url: `/echo?appid=${encodeURIComponent(query)}`,
    headers: { authorization: `Basic ${basic}` },
  });

  const commands = [["export"], ["audit", "--json"], ["approvals"], ["secret"], ["list"]];
  const printed = await Promise.all(commands.map(async (words) => (await hub.cli(...words)).stdout));
  expect(printed[0]).toContain("Authorization: Bearer ${BANK_KEY}");
  const everything = [JSON.stringify(seen), applied.stderr, hub.stderr, ...printed, databaseBytes(hub.home)].join("\n");
  for (const secret of ["plain words", "plain-words", "plain%20words", basic, await hub.token()]) {
    expect(everything).not.toContain(secret);
  }
});

test("a description cannot send the credentials to another origin", async () => {
  const [api, publisher, other] = await Promise.all([newBankApi(), newBankApi(), newBankApi()]);
  publisher.spec = bankSpec(api.url);
  publisher.spec.paths["/echo"].servers = [{ url: other.url }];
  const cli = newCli();
  await cli("add", "api", publisher.specUrl, "--header", "X-Key: for-the-api-alone");
  await Promise.all([cli("call", "api.account.balance"), cli("call", "api.account.echo")]);

  publisher.spec = bankSpec(other.url);
  expect(await cli("refresh")).toMatchObject({ code: 1, stderr: expect.stringContaining(`now names ${other.url}`) });
  await cli("call", "api.account.balance");
  expect(api.requests.map(({ headers }) => headers["x-key"])).toEqual(["for-the-api-alone", "for-the-api-alone"]);
  expect(JSON.stringify([other.requests, publisher.requests])).not.toContain("for-the-api-alone");
});

test("a running hub follows a new secret and a new key", async () => {
  const bank = await newBank();
  const hub = await startHub(hubFile({ bank: keyed(bank) }));
  const client = await hub.connect();
  const sent = async () => (await client.callTool({ name: "bank_balance" }), bank.credentials.at(-1));
  const setKey = (input) => run(hub.home, ["hub", "secret", "set", "BANK_KEY"], { input });
  expect((await hub.cli("secret", "--json")).json()).toEqual([{ name: "BANK_KEY", usedBy: ["bank"] }]);

  expect((await setKey("the-first-key\r\n")).stderr).toContain("bank is ready");
  await expect.poll(sent).toBe("Bearer the-first-key");

  const keyFile = join(hub.home, "hub.key");
  const oldKey = readFileSync(keyFile, "utf8");
  await hub.cli("secret", "rotate");
  expect(readFileSync(keyFile, "utf8")).not.toContain(oldKey.trim());
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  await setKey("the-second-key");
  await expect.poll(sent).toBe("Bearer the-second-key");
});

test("without its key the vault says so and overwrites nothing, and a key in the environment rotates too", async () => {
  const bank = await newBank();
  const cli = newCli({ BANK_KEY: "a-key-of-the-bank" });
  await cli.apply({ integrations: { bank: keyed(bank) } });
  const keyFile = join(cli.home, "hub.key");
  const call = async () => errorOf((await cli("call", "bank.balance")).json())?.code ?? "ok";

  copyFileSync(keyFile, `${keyFile}.saved`);
  rmSync(keyFile);
  expect(await call()).toBe("vault_locked");
  expect((await cli("secret", "set", "OTHER", "another-value")).stderr).toContain("Restore");

  Object.assign(cli.env, {
    TALARIA_SECRET_KEY: "k".repeat(32),
    TALARIA_OLD_SECRET_KEY: readFileSync(`${keyFile}.saved`, "utf8").trim(),
  });
  expect((await cli("secret", "rotate")).code).toBe(0);
  delete cli.env.TALARIA_OLD_SECRET_KEY;
  expect(await call()).toBe("ok");
  expect((await cli("secret", "rotate")).stderr).toContain("TALARIA_OLD_SECRET_KEY");
  cli.env.TALARIA_SECRET_KEY = "short";
  expect((await cli("call", "bank.balance")).stderr).toContain("shorter than 32");
});

test("a token is listed without its value, and ends when it expires or is revoked", async () => {
  const hub = await startHub(hubFile({}));
  const [token, brief] = [await hub.token(), (await hub.cli("token", "create", "--expires", "1s")).stdout.trim()];
  const isAccepted = (each) =>
    hub.connect("default", { token: each }).then(
      () => true,
      () => false,
    );
  await expect.poll(() => isAccepted(brief)).toBe(false);
  expect(await isAccepted(token)).toBe(true);

  const listed = await hub.cli("token", "list", "--json");
  expect(listed.json()).toHaveLength(1);
  expect(listed.stdout).not.toContain(token);
  await hub.cli("token", "revoke", listed.json()[0].id);
  await expect.poll(() => isAccepted(token)).toBe(false);
});

const RANDOM = "f3a9c1d7e5b24a6c8d0e1f2a";

test.each([
  [{ url: "http://h/mcp", headers: { "X-Custom": "hunter2", "X-Api-Version": "2024-01-01" } }, ["hunter2"]],
  [{ url: "http://me:me@h/mcp?apiKey=one&format=json" }, ["me", "one"]],
  [{ url: `http://h/s/${RANDOM}/mcp` }, [RANDOM]],
  [{ command: "x", env: { GH_PAT: "one", ODD: RANDOM, LEVEL: "debug", TOKEN_FILE: "/run/token" } }, ["one", RANDOM]],
  [{ command: "x", env: { DATABASE_URL: "postgres://app:p@ss@db/app" } }, ["p@ss"]],
  [
    { command: "x", args: ["--token", "one", "--api-key=two", "-e", "DB_PASSWORD=three", "pkg@1.2.3"] },
    ["one", "two", "three"],
  ],
  [{ command: "x", args: ["--header", "Authorization: Bearer one", "--port", "80"] }, ["one"]],
  [
    { url: "http://h/mcp", oauth: { client_id: "me", client_secret: "one" }, client_cert: ["/c", "/k", "two"] },
    ["one", "two"],
  ],
])("the credentials written in %j go to the vault, and come back in their places", (written, expected) => {
  const { definition, secrets } = prepare("it", written, "/nowhere", {});
  expect(secrets.map(({ value }) => value)).toEqual(expected);
  expect(JSON.stringify(definition).match(/\$\{HUB_IT_\w+\}/g)).toHaveLength(expected.length);
  expect(fill(definition, new Map(secrets.map(({ name, value }) => [name, value])))).toEqual(written);
});

test("a variable that a command is given is masked, unless it plainly is no secret", () => {
  const env = { DATA: "/srv/data", PWD: "/srv", DB_HOST: "database", T: "/one", ODD: "two words" };
  const written = {
    command: "x",
    args: ["${DATA}/notes", "${PWD}", "--token", "${T}"],
    env: { A: "${ODD}", B: "${DB_HOST}" },
  };
  const { secrets } = prepare("it", written, "/nowhere", env);
  expect(secrets).toHaveLength(5);
  expect(secrets.filter(({ masked }) => masked).map(({ name }) => name)).toEqual(["T", "ODD"]);
});
