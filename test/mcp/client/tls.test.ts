import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { McpServerSettings } from "../../../src/config/mcp-servers.ts";
import { serverFetch } from "../../../src/mcp/client/tls.ts";
import { explain } from "../../../src/runtime/errors.ts";
import { makeAuthority } from "../../fakes/certificates.ts";
import { connect, startUpstream, textOf } from "../../support/mcp-client.ts";
import { makeFolder } from "../../support/talaria.ts";

const authority = makeAuthority();
const ann = authority.issue("ann");
const locked = authority.issue("ann", { passphrase: "open sesame" });
const expired = authority.issue("ann", { days: -1 });
const stranger = makeAuthority("Other CA").issue("eve");

async function setUp(tls = {}) {
  const folder = makeFolder({
    "ca.pem": authority.cert,
    "both.pem": ["\uFEFF", ann.key, ann.cert].join("").replaceAll("\n", "\r\n"),
    "ann.crt": ann.cert,
    "ann.key": ann.key,
    "locked.crt": locked.cert,
    "locked.key": locked.key,
    "expired.pem": expired.cert + expired.key,
    "stranger.pem": stranger.cert + stranger.key,
  });
  const upstream = await startUpstream({
    tls: { ...authority.issue("server"), ca: authority.cert, requestCert: true, ...tls },
  });
  const file = (name) => join(folder, name);
  return { upstream, file, base: { url: upstream.url, ssl_verify: file("ca.pem") } };
}

test.each([
  ["one file", (file) => ({ client_cert: file("both.pem") })],
  ["two keys", (file) => ({ client_cert: file("ann.crt"), client_key: file("ann.key") })],
  ["a pair", (file) => ({ client_cert: [file("ann.crt"), file("ann.key")] })],
  ["a pair with a passphrase", (file) => ({ client_cert: [file("locked.crt"), file("locked.key"), "open sesame"] })],
  ["one file, unverified", (file) => ({ client_cert: file("both.pem"), ssl_verify: "false" })],
])("shows a client certificate given as %s on every request to a server with a private CA", async (_, identity) => {
  const { upstream, file, base } = await setUp();
  const connection = connect({ ...base, ...identity(file) });
  expect(await textOf(connection, "echo", { text: "hello" })).toBe("hello");
  await connection.close();
  expect(new Set(upstream.requests.map(({ client }) => client))).toEqual(new Set(["ann"]));
});

test("lends neither the certificate nor the CA to another server", async () => {
  const { file, base } = await setUp();
  const other = await setUp({ rejectUnauthorized: false });
  const settings = { ...base, client_cert: file("both.pem") };
  await connect(settings).refresh();
  await expect(connect({ url: other.upstream.url }).refresh()).rejects.toThrow("its certificate is not trusted");

  await connect(other.base).refresh();
  await (await serverFetch("weather", McpServerSettings.parse(settings))(other.upstream.url)).text();
  expect(new Set(other.upstream.requests.map(({ client }) => client))).toEqual(new Set([undefined]));
});

test.each([
  [
    /client certificate of the server weather, .*nowhere.pem: there is no such file/,
    (file) => ({ client_cert: file("nowhere.pem") }),
  ],
  [
    /CA bundle of the server weather, .*nowhere.pem: there is no such file/,
    (file) => ({ ssl_verify: file("nowhere.pem") }),
  ],
  [/no private key was found.*client_key/, (file) => ({ client_cert: file("ann.crt") })],
  [/belongs to another certificate/, (file) => ({ client_cert: [file("locked.crt"), file("ann.key")] })],
  [/passphrase is wrong or missing/, (file) => ({ client_cert: [file("locked.crt"), file("locked.key"), "guess"] })],
  [/passphrase is wrong or missing/, (file) => ({ client_cert: [file("locked.crt"), file("locked.key")] })],
  [/client certificate of the server weather expired on/, (file) => ({ client_cert: file("expired.pem") })],
])("says %s before connecting", async (diagnosis, fault) => {
  const { upstream, file, base } = await setUp();
  let sockets = 0;
  upstream.server.on("connection", () => sockets++);
  expect(
    await connect({ ...base, ...fault(file) })
      .refresh()
      .catch(explain),
  ).toMatch(diagnosis);
  expect(sockets).toBe(0);
});

test("points to client_cert when the server wants one, and takes up a replaced file by itself", async () => {
  const { file, base } = await setUp();
  expect(await connect(base).refresh().catch(explain)).toContain("client_cert");
  const connection = connect({ ...base, client_cert: file("stranger.pem") });
  expect(await connection.refresh().catch(explain)).toContain("client_cert");
  writeFileSync(file("stranger.pem"), ann.cert + ann.key);
  await expect.poll(() => connection.state).toBe("ready");
});
