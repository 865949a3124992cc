// Indexing and search at 1,000 and 10,000 files, through a stock MCP client. The text is made up, with words as unevenly
// frequent as in prose. The embeddings endpoint hashes words, so the hybrid rows hold our cost and not a model's.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { docxOf, paragraph, pdfOf } from "../../test/fakes/documents.ts";
import { serveHttp } from "../../test/support/http.ts";
import { atEnd, BIN, measure, memoryOf, percentile, row, scratchFolder } from "../harness.ts";

const VOCABULARY = 50_000;
const DIMENSIONS = 384;

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const word = () => `w${Math.floor(VOCABULARY ** random()).toString(36)}o`;
const words = (count) => Array.from({ length: count }, word).join(" ");

/** About 400 words a file. Of every 100 files, two are PDF, two Word and two HTML. */
function makeFiles(count) {
  const source = scratchFolder(Object.fromEntries(Array.from({ length: count / 50 }, (_, n) => [`${n}/.keep`, ""])));
  for (let n = 0; n < count; n++) {
    const parts = Array.from({ length: 5 }, () => words(80));
    const formats = [
      ["pdf", () => pdfOf(...parts)],
      ["docx", () => docxOf(parts.map((part) => paragraph(part)).join(""))],
      ["html", () => `<p>${parts.join("<p>")}`],
    ];
    const [extension, content] = formats[n % 50] ?? ["md", () => `# ${words(3)}\n\n${parts.join("\n\n")}`];
    writeFileSync(join(source, `${Math.floor(n / 50)}/${n}.${extension}`), content());
  }
  return source;
}

async function hashedEmbeddings() {
  const http = await serveHttp(async (request, response) => {
    const data = (await json(request)).input.map((text, index) => {
      const embedding = Array(DIMENSIONS).fill(0);
      for (const each of text.split(" ")) embedding[crc32(each) % DIMENSIONS]++;
      return { index, embedding };
    });
    response.end(JSON.stringify({ data }));
  });
  atEnd(http.close);
  return ["--embeddings-url", http.url, "--embeddings-model", "hashed"];
}

/** Searches ten times a second until the first run has ended. */
async function index(label, home, flags) {
  const began = performance.now();
  const args = [BIN, "server", "documents", "--refresh", "3600", ...flags];
  const transport = new StdioClientTransport({ command: process.execPath, args, env: { TALARIA_HOME: home } });
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  atEnd(() => client.close());
  async function call(name, input) {
    const { isError, structuredContent } = await client.callTool({ name, arguments: input });
    if (isError || structuredContent.problems || structuredContent.embeddings)
      throw new Error(JSON.stringify(structuredContent));
    return structuredContent;
  }

  const waits = [];
  for (let state = await call("list", {}); state.indexing;) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    const asked = performance.now();
    state = await call("search", { query: words(3) });
    waits.push(performance.now() - asked);
  }
  row(`${label}: first run, from start-up`, "s", (performance.now() - began) / 1000);
  if (waits.length > 0) row(`${label}: search meanwhile, p50`, "ms", percentile(waits, 0.5));
  const { p50, p99 } = await measure(() => call("search", { query: words(3) }), { count: 200, warmUp: 20 });
  row(`${label}: search, p50`, "ms", p50);
  row(`${label}: search, p99`, "ms", p99);
  row(`${label}: peak memory`, "MiB", memoryOf(transport.pid, "VmHWM"));
  return { call, close: () => client.close() };
}

export default async function documents() {
  const embeddings = await hashedEmbeddings();
  for (const count of [1000, 10_000]) {
    const [source, home] = [makeFiles(count), scratchFolder()];
    const server = await index(`${count} files`, home, ["--source", source]);
    async function refresh(label, expected) {
      const began = performance.now();
      const { documents: found } = await server.call("refresh", {});
      if (found !== expected) throw new Error(`The index has ${found} documents, not ${expected}.`);
      row(`${count} files: ${label}`, "ms", performance.now() - began);
    }
    await refresh("run with no change", count);
    for (let n = 10; n < 20; n++) writeFileSync(join(source, `0/${n}.md`), words(400));
    rmSync(join(source, "0/20.md"));
    await refresh("run with 10 edits and a deletion", count - 1);
    await server.close();
    await (await index(`${count} files, adding vectors`, home, ["--source", source, ...embeddings])).close();
  }
}
