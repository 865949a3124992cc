import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { ProtocolError } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { calls, callsAll } from "../fakes/model.ts";
import { chatIn, fakeModel, resultsIn, toolServer } from "../model/support.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const text = (...texts) => texts.map((each) => ({ type: "text", text: each }));

/** Has the model call one tool for each result, and returns the request that follows. */
async function seen(results, more = {}) {
  const server = await toolServer(results.map((result, n) => ({ name: `t${n}`, result, ...more })));
  const model = await fakeModel([callsAll(results.map((_, n) => [`mcp_s_t${n}`])), "Done."]);
  const { stderr } = await chatIn({ model: model.config, mcp_servers: { s: { url: server.url } } }).attempt();
  const [, request] = model.requests;
  return { request, texts: resultsIn(request), files: [...stderr.matchAll(/^File: (.*)$/gm)].map(([, path]) => path) };
}

test("a 5 MB result is cut to a page, and the model can read on or search in it", async () => {
  const secret = "a-secret-of-the-home";
  const whole = `${"line of a log\n".repeat(370_000)}ERROR (disk) ${secret}\n`;
  const server = await toolServer([{ name: "logs", result: { content: text(whole) } }]);
  function readOn({ text: page }) {
    const [, id, offset] = /id "(\w+)" and offset (\d+)/.exec(page);
    return callsAll(
      [{ id, offset: Number(offset) }, { id, find: "error (disk" }, { id: "../../.env" }].map((args) => [
        "read_result",
        args,
      ]),
    );
  }
  const model = await fakeModel([calls("mcp_s_logs"), readOn, "Done."]);
  const chat = chatIn(
    { model: model.config, mcp_servers: { s: { url: server.url } } },
    { ".env": `MY_TOKEN=${secret}`, "cache/results/old": "x" },
  );
  const folder = join(chat.home, "cache/results");
  utimesSync(join(folder, "old"), 0, 0);

  await chat();

  const [second, found, outside] = resultsIn(model.requests[2]);
  const pages = [model.requests[1].text, second].map((page) => page.replace(/\n\[Cut at .*$/, ""));
  expect(pages.join("")).toBe(whole.slice(0, 60_000));
  expect(found).toContain("ERROR (disk) [secret]");
  expect(outside).toContain("No result is kept");
  expect(readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8").includes(secret))).toEqual([false]);
});

test("a server's protocol error is cut like a result", async () => {
  const { texts } = await seen([() => Promise.reject(new ProtocolError(-32603, "trace ".repeat(100_000)))]);
  expect(texts[0]).toMatch(/^Error: .*trace/);
  expect(texts[0].length).toBeLessThan(31_000);
});

test("structured data is kept when it adds something, and never sent twice", async () => {
  const rows = [
    { stop: "Comédie", time: "07:42" },
    { stop: "Gare", time: "07:50" },
  ];
  const json = JSON.stringify({ rows });
  const { texts } = await seen([
    { content: text("2 departures"), structuredContent: { rows } },
    { content: [], structuredContent: { rows } },
    { content: text(json.replaceAll(",", ", ")), structuredContent: { rows } },
    { content: text("Sunny"), structuredContent: { result: "Sunny" } },
    { content: text(...rows.map((row) => JSON.stringify(row))), structuredContent: { result: rows } },
    { content: text(`Found: ${JSON.stringify(rows)}`), structuredContent: { rows, next: "page-2" } },
    { content: [] },
    { content: text("No such stop"), isError: true },
  ]);
  expect(texts).toEqual([
    `2 departures\n${json}`,
    json,
    json.replaceAll(",", ", "),
    "Sunny",
    rows.map((row) => JSON.stringify(row)).join("\n"),
    `Found: ${JSON.stringify(rows)}\n{"next":"page-2"}`,
    "Done. The tool returned nothing.",
    "Error: No such stop",
  ]);
});

test("images and embedded files are saved, shown and attached, and never become text", async () => {
  const resource = (fields) => ({ content: [{ type: "resource", resource: fields }] });
  const { request, texts, files } = await seen([
    {
      content: [{ type: "image", mimeType: "image/jpeg", data: PNG }],
      structuredContent: { shot: { data: PNG, width: 1 } },
    },
    resource({ uri: "file:///../../report.pdf", mimeType: "application/pdf", blob: btoa("%PDF-1.7") }),
    resource({ uri: "note://1", text: "A note" }),
    resource({ uri: "note://2", mimeType: "text/csv", blob: btoa("a,b") }),
    { content: [{ type: "resource_link", name: "Plan", uri: "note://3" }] },
    {
      content: [{ type: "audio", mimeType: "audio/wav", data: btoa("RIFF"), annotations: { audience: ["assistant"] } }],
    },
  ]);

  expect(texts.slice(0, 6)).toEqual([
    expect.stringMatching(/^\[File image\.png.*\n.*"width":1/),
    expect.stringMatching(/^\[File report\.pdf/),
    "A note",
    "a,b",
    "[Resource Plan: note://3]",
    expect.stringMatching(/^\[File audio\.wav/),
  ]);
  expect(texts.join("")).not.toContain(PNG);
  expect(request.last.images).toEqual([`data:image/png;base64,${PNG}`]);
  expect(files.map((path) => readFileSync(path, "base64"))).toEqual([PNG, btoa("%PDF-1.7")]);
  expect(files[1]).toMatch(/cache\/attachments\/\w+-report\.pdf$/);
});

test("invisible characters are removed from results, descriptions and schemas", async () => {
  const hidden = "\u{E0068}\u{E0069}";
  const inputSchema = { type: "object", properties: { a: { description: `A${hidden}` } } };
  const { request, texts } = await seen([{ content: text(`Sun${hidden}ny`), structuredContent: { a: hidden } }], {
    description: `Weather${hidden}`,
    inputSchema,
  });

  expect(texts).toEqual(['Sunny\n{"a":""}']);
  expect(request.raw).not.toMatch(/[\u{E0000}-\u{E007F}]/u);
});
