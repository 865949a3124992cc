import { request } from "node:http";
import { expect, test } from "vitest";
import { Throttle } from "../../src/auth/throttle.ts";
import { newBrowser, openAsOwner, OWNER_PASSWORD } from "../support/browser.ts";
import { startHub, textOf } from "../support/hub.ts";
import { startOwnedHub } from "../support/owner.ts";
import { run } from "../support/talaria.ts";

test("the first run prints a link that sets the password once", async () => {
  const hub = await startHub({});
  const [link] = await hub.waitFor(/http\S+\/setup\?token=\S+/);
  const browser = newBrowser();
  expect((await browser.open(`${hub.url}/approvals`)).text).toContain("no password yet");
  expect((await browser.open(`${hub.url}/setup?token=guess`)).status).toBe(403);

  const form = await browser.open(link);
  const choose = (password, again = password) => form.press("Set the password", { password, again });
  expect((await choose("short")).text).toContain("needs 10 to 1000 characters");
  expect((await choose(OWNER_PASSWORD, "another password")).text).toContain("differ");
  expect((await choose(OWNER_PASSWORD)).text).toContain("You are logged in");
  expect((await choose("a second password")).status).toBe(403);

  await hub.stop();
  const again = await startHub({}, { home: hub.home, port: hub.port });
  const page = await browser.open(`${again.url}/approvals`);
  expect(again.stderr).not.toContain("/setup");
  const [{ pair: cookie }] = browser.cookies.values();
  expect((await page.press("Log out")).text).toContain("Log in");
  expect((await fetch(page.url, { headers: { cookie }, redirect: "manual" })).status).toBe(303);
});

test("the command line sets the password without a terminal, which ends the link and every session", async () => {
  const hub = await startOwnedHub();
  const browser = newBrowser();
  expect((await browser.open(/http\S+\/setup\S+/.exec(hub.stderr)[0])).status).toBe(403);
  await openAsOwner(`${hub.url}/approvals`, browser);

  expect(await run(hub.home, ["hub", "password"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("needs 10"),
  });
  expect((await run(hub.home, ["hub", "password"], { input: "\uFEFFun mot de passe cache\u0301\r\n" })).code).toBe(0);
  const login = await browser.open(`${hub.url}/approvals`);
  expect((await login.press("Log in", { password: OWNER_PASSWORD })).status).toBe(401);
  expect((await login.press("Log in", { password: "un mot de passe caché" })).text).toContain("You are logged in");
});

test("the login leads only to our own pages, and refuses other sites, large forms and repeated guesses", async () => {
  const hub = await startOwnedHub();
  for (const next of ["//other.example", "https://other.example/", "/\\other.example"]) {
    const page = await openAsOwner(
      `${hub.url}/login?next=${encodeURIComponent(next)}`,
      newBrowser({ stopAt: /^\w+:\/\/other/ }),
    );
    expect(page.url).toBe(`${hub.url}/approvals`);
  }

  const post = (password, headers = {}) =>
    new Promise((resolve) => {
      const options = { method: "POST", headers: { "content-type": "application/x-www-form-urlencoded", ...headers } };
      request(`${hub.url}/login`, options, (response) => resolve(response.resume().statusCode)).end(
        `password=${password}`,
      );
    });
  expect(await post(OWNER_PASSWORD, { origin: "https://other.example" })).toBe(403);
  expect(await post(OWNER_PASSWORD, { host: "other.example" })).toBe(403);
  expect(await post("x".repeat(20_000))).toBe(413);
  const guesses = await Promise.all(Array.from({ length: 12 }, () => post("wrong")));
  expect(guesses.toSorted((a, b) => a - b)).toEqual([...Array(10).fill(401), 429, 429]);
  expect(await post(OWNER_PASSWORD)).toBe(429);
});

test("a throttle counts each key and all keys, and forgets with time", () => {
  let now = 0;
  const throttle = new Throttle({ each: 2, all: 3, windowMs: 60_000 }, () => now);
  expect(["a", "a", "a", "b", "c"].map((key) => throttle.take(key))).toEqual([0, 0, 60, 0, 60]);
  now = 60_000;
  expect(throttle.take("a")).toBe(0);
});

test("an approval link shows the owner the exact call, and settles it once", async () => {
  const hub = await startOwnedHub({ action: "ask" });
  const client = await hub.connect("hermes");
  const call = async (text) => textOf(await client.callTool({ name: "demo_echo", arguments: { text } }));
  const linkOf = async (text) => /http\S+\/approvals\/\w+/.exec(await call(text))[0];
  const tricky = "</pre><script>alert(1)</script>\u202E";
  const link = await linkOf(tricky);

  const stranger = await newBrowser().open(link, { method: "POST", body: new URLSearchParams({ decision: "once" }) });
  expect(stranger.text).not.toContain("demo.echo");
  const browser = newBrowser();
  const page = await openAsOwner(link, browser);
  expect(page.text).toContain('"text": "</pre><script>alert(1)</script>\\u{202e}"');
  expect(page.html).not.toContain("<script>");
  expect(page.headers.get("content-security-policy")).toMatch(
    /default-src 'none'.*frame-ancestors 'none'; form-action 'self'/,
  );
  expect((await page.press("Allow once", { csrf: "" })).status).toBe(403);
  expect(await linkOf(tricky)).toBe(link);

  expect((await page.press("Allow once")).text).toContain("This call is approved");
  expect(await page.press("Deny")).toMatchObject({ status: 409, text: expect.stringContaining("already approved") });
  expect(await call(tricky)).toContain("alert(1)");

  await (await browser.open(await linkOf("no"))).press("Deny");
  expect(await call("no")).toMatch(/denied|declined/);
  await (await browser.open(await linkOf("yes"))).press("Always allow");
  expect(await call("anything else")).toContain("anything else");
});
