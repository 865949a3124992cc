import { request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startFixtures } from "../fakes/fixtures/index.ts";
import { serveHttp } from "../support/http.ts";
import { startHub } from "../support/hub.ts";
import { ROOT, run } from "../support/talaria.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

/** The suite cannot send a token. This adds one, and passes all else on as it is, Host and Origin included. */
async function relayTo(url, token) {
  const relay = await serveHttp((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const onward = request(url, { method: incoming.method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(onward).on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
  });
  onTestFinished(relay.close);
  return `${relay.url}/mcp`;
}

test.each([
  { revision: "2025-11-25", protocol: "legacy" },
  { revision: "2025-11-25", protocol: "stateless" },
  { revision: "2026-07-28", protocol: "stateless" },
])("passes the conformance suite of $revision in front of a $protocol server", async ({ revision, protocol }) => {
  const fixtures = await startFixtures();
  onTestFinished(fixtures.close);
  const hub = await startHub({
    integrations: { fixtures: { url: fixtures.url, protocol, sampling: { enabled: true, max_rpm: 100 } } },
    toolkits: { suite: { include: ["fixtures.*"], mode: "direct", prefix: false } },
  });
  const url = await relayTo(hub.urlOf("suite"), await hub.token("suite"));

  const args = ["server", "--url", url, "--requirements", revision];
  const { code, stdout } = await run(hub.home, args, { command: [process.execPath, SUITE] });
  // The suite also reports on the tasks extension, which we do not offer, and does not score it.
  expect(stdout.match(/^✗ (?!tasks-).*/gm) ?? []).toEqual([]);
  expect(stdout).toMatch(/^✓ tools-call-with-progress/m);
  expect(code).toBe(0);
});
