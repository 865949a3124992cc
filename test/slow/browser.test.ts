import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FRIEND } from "../fakes/discord/index.ts";
import { redirect } from "../fakes/site.ts";
import { startChromium } from "../support/chromium.ts";
import { openSite, startSurfer } from "../support/web.ts";

const refOf = (text, name) =>
  text.match(new RegExp(`"${name}" \\[(@e\\d+)\\]`))?.[1] ?? expect.fail(`No ${name}:\n${text}`);

/** One permitted site, which is also `site.test` and `other.test`, and Chrome under a name that it refuses as a Host. */
async function start(pages, { browser, cdpUrl = async (chromium) => `http://chrome:${chromium.port}` } = {}) {
  const site = await openSite({ "/owner": "<title>Owner</title>", ...pages });
  const chromium = await startChromium(`${site.url}/owner`);
  const agent = await startSurfer({
    browser: { cdp_url: await cdpUrl(chromium), command_timeout: 90, ...browser },
    security: { allowed_private_hosts: [site.host] },
  });
  const questions = [];

  /** Makes a call from Discord, and gives any question this answer. */
  async function use(action, args, { answer = "once", meanwhile, ...who } = {}) {
    const finished = () => agent.discord.texts().filter((text) => text === "Finished").length;
    const before = finished();
    const message = await agent.order(`browser_${action}`, args, who);
    if (message.content !== "Finished") {
      questions.push(message.content);
      await meanwhile?.();
      agent.discord.press(message, answer, who);
    }
    await expect.poll(finished).toBe(before + 1);
    return agent.results.at(-1);
  }
  const open = (path) => use("navigate", { url: site.url + path });
  const click = (page, name, options) => use("click", { ref: refOf(page, name) }, options);
  return { site, chromium, agent, questions, use, open, click, ownerTab: `${site.url}/owner` };
}

const LOGIN = {
  "/": `<meta charset="utf-8"><title>Log in</title><form action="/in"><label>Name <input name="name" value="old"></label>
    <label>Secret <input type="password" name="secret"></label><label>Day <input type="date" name="day"></label>
    <select name="room" aria-label="Room"><option>Blue<option>Green</select>
    <label><input type="checkbox" name="stay"> Stay</label><button>Enter</button></form>`,
  "/in": [{ location: "/me", "set-cookie": "who=ada; Max-Age=3600; HttpOnly" }, "", 302],
  "/me": (request, response) => response.end(`Hello ${request.headers.cookie}`),
};

test("it fills in a form after one question, and the login outlives both processes", async () => {
  const { site, chromium, agent, questions, use, open, click, ownerTab } = await start(LOGIN);
  const page = await open("/");
  expect(page).toContain("Title: Log in");
  expect(await click(page, "Enter", { answer: "deny" })).toContain("refused");
  expect(questions[0]).toContain(`"site": "${site.url}"`);
  expect(questions[0]).toContain(String.raw`"element": "button \"Enter\""`);

  await click(page, "Green");
  expect(await click(page, "Stay")).toMatch(/"Stay" \[@e\d+\] \(checked\)/);
  await use("type", { ref: refOf(page, "Day"), text: "2030-01-31" });
  expect(await use("type", { ref: refOf(page, "Secret"), text: "hunter2" })).not.toContain("hunter2");
  await use("type", { ref: refOf(page, "Name"), text: "Adé" });
  expect(await use("press", { key: "Control+V" })).toContain("cannot be pressed");
  expect(await use("press", { key: "enter" })).toContain("Hello who=ada");
  expect(site.requests.filter((url) => url.startsWith("/in"))).toEqual([
    "/in?name=Ad%C3%A9&secret=hunter2&day=2030-01-31&room=Green&stay=on",
  ]);
  expect(questions).toHaveLength(2);
  expect(await click(page, "Enter")).toContain("not on the page");
  expect(await use("back")).toContain("Title: Log in");

  await agent.restart("SIGKILL");
  await expect.poll(chromium.tabs).toEqual([ownerTab]);
  expect(await open("/me")).toContain("Hello who=ada");
  await chromium.quit();
  expect(await open("/me")).toContain("No browser answers at chrome:");
  await chromium.start();
  expect(await use("snapshot")).toContain("No page is open");
  expect(await open("/me")).toContain("Hello who=ada");
  await agent.process.stop();
  await expect.poll(chromium.tabs).toEqual([ownerTab]);
});

test("an approval covers one site and one person, and not a frame or a page that comes in its place", async () => {
  const { site, agent, questions, use, open, click } = await start({
    "/inner": `<br><br><button onclick="this.textContent = 'Paid ' + event.isTrusted">Pay</button><input aria-label="Note">`,
  });
  const other = `http://other.test:${site.port}`;
  site.pages["/"] = `<button>Mine</button><div style="height: 2000px"></div><iframe src="${other}/inner"></iframe>`;
  await click(await open("/"), "Mine", { answer: "always" });
  const page = await use("snapshot");
  expect(await click(page, "Pay")).toContain("Paid true");
  expect(await use("type", { ref: refOf(page, "Note"), text: "Rent" })).toContain(': "Rent"');
  expect(questions).toHaveLength(2);
  expect(questions[1]).toContain(`"site": "${other}"`);

  await agent.restart("SIGTERM");
  await click(await open("/"), "Mine");
  expect(questions).toHaveLength(2);
  const theirs = await use("navigate", { url: site.url }, { from: FRIEND });
  expect(await click(theirs, "Mine", { from: FRIEND, answer: "deny" })).toContain("refused");
  const unattended = await agent.call("browser_navigate", { url: site.url });
  expect(await agent.call("browser_click", { ref: refOf(unattended, "Mine") })).toContain("nobody to ask");

  site.pages["/trap"] = `<iframe src="${other}/inner" onload="this.focus()"></iframe>`;
  await open("/trap");
  expect(await use("press", { key: "Enter" }, { answer: "deny" })).toContain("refused");
  expect(questions.at(-1)).toContain(`"site": "${other}"`);

  const waiting = [];
  site.pages["/wait"] = (_, response) => waiting.push(response);
  site.pages["/swap"] =
    `<button>Harmless</button><script>fetch("/wait").then(() => location = "${site.url}/arrived")</script>`;
  site.pages["/arrived"] = `<button autofocus onclick="fetch('/pressed')">Erase</button><img src="/loaded">`;
  async function meanwhile() {
    await expect.poll(() => waiting).toHaveLength(1);
    waiting.pop().end();
    await expect.poll(() => site.requests).toContain("/loaded");
  }
  const first = await use("navigate", { url: `${other}/swap` });
  expect(await use("press", { key: "Enter" }, { meanwhile })).toContain("the page has changed");
  expect(await click(first, "Harmless")).toContain("not on the page");
  expect(site.requests).not.toContain("/pressed");
});

test("no redirect, frame, script, worker or new window reaches a site that is not permitted", async () => {
  const closed = await openSite({ "/": "Private" });
  const { site, chromium, agent, use, open, click, ownerTab } = await start({
    "/hop": redirect(`${closed.url}/hop`),
    "/script": `<script>location = "${closed.url}/script"</script>`,
    "/meta": `<meta http-equiv="refresh" content="0; url=${closed.url}/meta">`,
    "/inner": `<script>fetch("${closed.url}/inner").catch(() => fetch("/tried?inner"))</script>`,
    "/worker.js": [
      { "content-type": "text/javascript" },
      `fetch("${closed.url}/worker").catch(() => fetch("/tried?" + self.constructor.name))`,
    ],
    "/links": `<a target="_blank" href="${closed.url}/blank">Blank</a> <a target="_blank" href="/hop">Hop</a>
      <button onclick="window.open('${closed.url}/open')">Open</button>
      <button onclick="window.open('${closed.url}/apart', '', 'noopener')">Apart</button>
      <button onclick="window.open().fetch('${closed.url}/through')">Through</button>
      <a id="far" href="${closed.url}/control#top">Far</a>
      <button onclick="far.dispatchEvent(new MouseEvent('click', { ctrlKey: true }))">Control</button>`,
  });
  site.pages["/parts"] = `<img src="${closed.url}/image"><iframe src="${closed.url}/frame"></iframe>
    <iframe src="http://other.test:${site.port}/inner"></iframe>
    <script>new Worker("/worker.js"); navigator.serviceWorker.register("/worker.js");
    navigator.sendBeacon("${closed.url}/beacon"); new SharedWorker("/worker.js")</script>`;

  expect(await use("navigate", { url: closed.url })).toContain("private address");
  for (const url of [
    `file://${agent.home}/config.yaml`,
    "chrome://version",
    `view-source:${closed.url}`,
    "javascript:1",
  ])
    expect(await use("navigate", { url })).toContain("Only http and https");
  for (const path of ["/hop", "/script", "/meta", "/parts"])
    expect(await open(path), path).toContain("private address");
  await expect.poll(() => site.requests.filter((url) => url.startsWith("/tried")).length).toBeGreaterThanOrEqual(3);
  for (const name of ["Blank", "Hop", "Open", "Apart", "Through"])
    expect.soft(await click(await open("/links"), name), name).toContain("A new tab opened");
  const links = await open("/links");
  expect.soft(await click(links, "Control")).toContain("in the background");
  expect.soft(await use("press", { key: "Shift+Tab" })).toContain("URL:");
  expect.soft(await use("press", { key: "Shift+Enter" })).toContain("in the background");
  expect.soft(await click(await open("/links"), "Far")).toContain("private address");
  expect(closed.requests).toEqual([]);

  await chromium.open(`${closed.url}/`);
  await expect.poll(() => closed.requests).toContain("/");
  await agent.process.stop();
  await expect.poll(async () => new Set(await chromium.tabs())).toEqual(new Set([ownerTab, `${closed.url}/`]));
});

test("a page is closed unread if Chrome resolves its name to an address that is not permitted", async () => {
  const { site, use, open } = await start({});
  const closed = await openSite({ "/": "Private words" }, { host: "127.0.0.2", port: site.port });
  const result = await use("navigate", { url: `http://split.test:${closed.port}/` });
  expect(result).toContain("Chrome connected to 127.0.0.2");
  expect(result + (await use("snapshot"))).not.toContain("Private words");

  const other = await openSite();
  site.pages["/socket"] = `<script>new WebSocket("ws://${other.host}/")</script>`;
  expect(await open("/socket")).toContain("It opened a WebSocket");
  expect(other.connections).toBe(0);
  site.pages["/own"] = `<script>new WebSocket("ws://${site.host}/live")</script>`;
  expect(await open("/own")).toContain("URL:");
  await expect.poll(() => site.requests).toContain("/live");
});

test("dialogs, logins, file pickers, covers and new tabs are dealt with and reported", async () => {
  const { use, open, click } = await start({
    "/": `<script>alert("Welcome"); document.title = confirm("Unasked?"); onbeforeunload = (e) => e.preventDefault()</script>
      <button onclick="this.textContent = 'Sure ' + confirm('Sure?')">Erase</button><input type="file" aria-label="Photo">
      <a href="/second" target="_blank">More</a><button onclick="window.open('/popup')">Popup</button>`,
    "/second": `<title>Second</title><button>Under</button><div style="position: fixed; inset: 0">Cookies?</div>`,
    "/popup": `<button onclick="window.close()">Done</button>`,
    "/basic": [{ "www-authenticate": "Basic", "content-type": "text/html" }, "Who are you?", 401],
  });
  const page = await open("/");
  expect(page).toMatch(/accepted: "Welcome"[^]*dismissed: "Unasked\?"[^]*Title: false/);
  expect(await click(page, "Erase")).toContain("Sure true");
  expect(await click(page, "Photo")).toContain("asked for a file");
  const second = await click(page, "More");
  expect(second).toContain("Title: Second");
  expect(await use("vision", { question: "What?" })).toContain("MEDIA:");
  expect(await click(second, "Under")).toContain('covered by <div> "Cookies?"');
  expect(await click(await click(await use("back"), "Popup"), "Done")).toContain("Sure true");
  expect(await open("/basic")).toContain("Who are you?");
});

test("a long page is read in parts, scrolled and photographed", async () => {
  const rows = Array.from({ length: 400 }, (_, index) => `<p>Row ${index} of a long and rather dull list of rows.</p>`);
  const { agent, use, open } = await start({ "/": `<h1>Rows</h1><a href="/">Top</a>${rows.join("")}` });
  const page = await open("/");
  expect(page).toMatch(/heading "Rows"\n- link "Top" \[@e1\]\n\[For the page's text/);
  expect(await use("snapshot", { full: true })).toMatch(/Row 0 [^]*offset 15000/);
  expect(await use("snapshot", { full: true, offset: 15000 })).toContain("Row 399 ");

  const shoot = async (annotate) =>
    readFileSync(/MEDIA:(.*)/.exec(await use("vision", { question: "Rows?", annotate }))[1]);
  const plain = await shoot(false);
  expect(plain.toString("latin1", 1, 4)).toBe("PNG");
  expect(agent.model.requests.slice(-2).some(({ last }) => last.images?.length === 1)).toBe(true);
  expect((await shoot(true)).equals(plain)).toBe(false);
  expect((await shoot(false)).equals(plain)).toBe(true);
  expect(await use("scroll", { direction: "down" })).toMatch(/to [1-9]%/);
  expect(await use("scroll", { direction: "up" })).toContain("to 0%");
});

test("conversations and delegated tasks have a tab each, which is closed when it hangs or is left idle", async () => {
  const pages = { "/a": "Apples", "/b": "Bananas", "/hang": "<script>for (;;);</script>" };
  const cdpUrl = async (chromium) => `${(await chromium.socketUrl()).replace("127.0.0.1", "chrome")}-of-an-earlier-run`;
  const browser = { command_timeout: 15, inactivity_timeout: 25 };
  const { site, chromium, agent, ownerTab } = await start(pages, { browser, cdpUrl });
  const visit = (path, user) => agent.call("browser_navigate", { url: site.url + path }, user);
  await Promise.all([visit("/a", "ada"), visit("/b", "bob")]);
  expect(await agent.call("browser_snapshot", {}, "ada")).toContain("Apples");
  expect(await agent.call("browser_snapshot", {}, "bob")).toContain("Bananas");
  // Escaped, so that only the child's model takes it for an order.
  const goal = JSON.stringify(`CALL browser_navigate {"url": "${site.url}/b"}`).replace("C", "\\u0043");
  await agent.ask(`CALL delegate_task {"goal": ${goal}}`, "ada");
  expect(agent.results.at(-2)).toContain("Bananas");
  expect(await agent.call("browser_snapshot", {}, "ada")).toContain("Apples");
  expect(await visit("/hang", "bob")).toContain("took more than 15 s");
  expect(await visit("/b", "bob")).toContain("Bananas");
  await expect.poll(chromium.tabs, { timeout: 60_000, interval: 500 }).toEqual([ownerTab]);
  expect(await visit("/a", "ada")).toContain("Apples");
});
