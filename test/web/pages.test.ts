import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { pdfOf } from "../fakes/documents.ts";
import { redirect } from "../fakes/site.ts";
import { openSite, startSurfer } from "../support/web.ts";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const PROSE = `<p>${"The night bus leaves from the old market, and it is rarely late. ".repeat(6)}</p>`;
const typed = (type, body, more) => [{ "content-type": type, ...more }, body];

async function start(hosts, { security, ...config } = {}, options = {}) {
  const settings = { security: { allowed_private_hosts: hosts, ...security }, ...config };
  const agent = await startSurfer(settings, { withDiscord: false, ...options });
  return Object.assign(agent, { read: (urls, more) => agent.call("web_extract", { urls, ...more }) });
}

test("articles, lists, PDFs and plain text are read, in their own encodings and a part at a time", async () => {
  const site = await openSite({
    "/old": redirect("/news/bus"),
    "/news/bus": `<title>Buses</title><nav><a href="/">Site menu</a></nav><script>track()</script><article><h2>At night</h2><div><p>First stop.</p></div><div><p>Second stop.</p></div>
      ${PROSE.repeat(3)}<p>See <a href="map">the map</a>.</p><pre><code class="language-sh">ride --late</code></pre></article>`,
    "/table": "<table><tr><th>Stop<th>Note<th>Time<tr><td>Market<td><td><code>07:42</code></table><p hidden>Unseen",
    "/latin": typed("text/html", Buffer.from("<meta charset=iso-8859-1><p>Arrêt fermé", "latin1")),
    "/bill": typed("application/octet-stream", pdfOf("Total due 42 euros")),
    "/notes": typed("text/plain", gzipSync("\uFEFF<b>0123456789"), { "content-encoding": "gzip" }),
  });
  const agent = await start([site.host]);
  const text = await agent.read(["/old", "/table", "/latin", "/bill", "/gone"].map((path) => site.url + path));
  for (const part of [
    `URL: ${site.url}/news/bus\nTitle: Buses`,
    "## At night\n\nFirst stop.\n\nSecond stop.",
    `[the map](${site.url}/news/map)`,
    "```sh\nride --late\n```",
    "| Stop | Note | Time |\n| --- | --- | --- |\n| Market |  | `07:42` |",
    "Arrêt fermé",
    "Total due 42 euros",
    "/gone\nNot read: The server answered with status 404.",
  ])
    expect(text).toContain(part);
  expect(text).not.toMatch(/Site menu|track|Unseen/);

  expect(await agent.read(`${site.url}/notes`, { char_limit: 5 })).toMatch(/\n<b>01\n.*offset 5/);
  expect(await agent.read(`${site.url}/notes`, { offset: 5 })).toMatch(/\n23456789$/);
  expect(agent.model.requests[0].tools.filter(({ name }) => name.startsWith("browser_"))).toEqual([]);
});

test("what is too large, too slow, endless or not text is refused with its reason", async () => {
  const site = await openSite({
    "/packed": typed("text/plain", gzipSync(Buffer.alloc(21 * 1024 * 1024, "a")), { "content-encoding": "gzip" }),
    "/slow": (_, response) => response.write("Soon"),
    "/loop": redirect("/loop"),
    "/image": typed("image/png", PNG),
    "/torn": typed("application/pdf", "%PDF-1.4 nothing"),
  });
  const agent = await start([site.host], { browser: { command_timeout: 4 } });
  const text = await agent.read(Object.keys(site.pages).map((path) => site.url + path));
  expect(text).toMatch(/larger than 20 MiB[^]*more than 4 s[^]*redirected more[^]*not text[^]*could not be read/);
});

test("a permitted site cannot lead to one that is not, by any spelling, and configured endpoints still work", async () => {
  const closed = await openSite({ "/": "Private" });
  const targets = ["127.0.0.1", "localhost", "site.test", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"].map(
    (host) => `http://${host}:${closed.port}/`,
  );
  const site = await openSite({
    "/to": (request, response) => response.writeHead(307, { location: request.url.slice(4) }).end(),
  });
  const agent = await start([site.host]);
  for (const url of targets) {
    expect((await agent.read([url, `${site.url}/to?${url}`])).match(/is a private address/g), url).toHaveLength(2);
  }
  expect(await agent.call("vision_analyze", { image_url: `${site.url}/to?${closed.url}` })).toContain(
    "private address",
  );
  const file = `file://${agent.home}/config.yaml`;
  expect((await agent.read([file, `${site.url}/to?${file}`])).match(/Only http and https/g)).toHaveLength(2);
  expect(await agent.read(agent.model.url)).toContain("private address");
  expect(closed.connections).toBe(0);
});

// Only Linux has more than one loopback address as it comes.
test.runIf(process.platform === "linux")("a connection goes to the address that was checked", async () => {
  const site = await openSite({ "/": "Checked" });
  const closed = await openSite({ "/": "Private" }, { host: "127.0.0.2", port: site.port });
  const agent = await start([site.host]);
  expect(await agent.read(`http://shifting.test:${site.port}/`)).toContain("Checked");
  expect(await agent.read(`http://shifting.test:${site.port}/`)).toContain("private address");
  expect(await agent.read(`http://mixed.test:${site.port}/`)).toContain("private address");
  expect(closed.connections).toBe(0);
});

test("allow_private_urls opens private addresses, except the blocked domains", async () => {
  const site = await openSite({ "/": "Open" });
  const website_blocklist = { enabled: true, domains: ["*.Site.test"], shared_files: ["blocked.txt"] };
  const files = { "blocked.txt": "# Ours\r\nhttps://other.test/\r\n" };
  const agent = await start([], { security: { allow_private_urls: true, website_blocklist } }, { files });
  const text = await agent.read(
    ["127.0.0.1", "www.site.test", "other.test"].map((host) => `http://${host}:${site.port}`),
  );
  expect(text).toMatch(/Open[^]*has blocked www.site.test[^]*has blocked other.test/);
  expect(site.requests).toHaveLength(1);
});

test("vision_analyze takes an image from a URL or the workspace, and no other file", async () => {
  const site = await openSite({ "/cat": typed("text/plain", PNG), "/page": typed("image/png", "<html>") });
  const files = { "workspace/cat.png": PNG, "private.png": PNG, "cache/attachments/sent.png": PNG };
  const agent = await start([site.host], { agent: { image_input_mode: "text" } }, { files });
  symlinkSync(join(agent.home, "private.png"), join(agent.home, "workspace/link.png"));
  const look = (image_url) => agent.call("vision_analyze", { image_url, question: "Which animal?" });

  for (const source of [`${site.url}/cat`, "cat.png", join(agent.home, "cache/attachments/sent.png")]) {
    expect(await look(source), source).toMatch(/Described for:[^]*Which animal\?/);
    expect(agent.model.requests.at(-2).last.images).toHaveLength(1);
  }
  for (const source of ["../private.png", "link.png", `${agent.home}/cache/attachments/../../private.png`])
    expect(await look(source), source).toContain("outside the workspace");
  expect(await look(`file://${agent.home}/private.png`)).toContain("Only http and https");
  expect(await look(`${site.url}/page`)).toContain("not a PNG");

  agent.reconfigure({ toolsets: ["vision"] });
  await agent.restart();
  expect(await look("cat.png")).toContain("workspace is closed");
});

test("a browser that is not there is reported without the key in its address", async () => {
  const site = await openSite({ "/": (_, response) => response.end("It said a-hosted-browsers-key") });
  const agent = await start([site.host], { browser: { cdp_url: `${site.url}/cdp?token=a-hosted-browsers-key` } });
  expect(await agent.call("browser_navigate", { url: site.url })).toMatch(/^No browser answers at \S+ \(status 404/);
  expect(site.requests).toEqual(["/cdp/json/version?token=a-hosted-browsers-key"]);
  expect(await agent.read(site.url)).toContain("It said [secret]");
});
