import { mkdirSync, renameSync, rmSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { passagesOf } from "../../src/servers/documents/passages.ts";
import { docxOf, paragraph, pdfOf } from "../fakes/documents.ts";
import { startDocuments } from "../support/documents.ts";
import { startServer } from "../support/servers.ts";
import { makeFolder, run, writeFiles } from "../support/talaria.ts";

const cell = (text) => `<w:tc>${paragraph(text)}</w:tc>`;

test("cites each format by its page, line or heading", async () => {
  const source = makeFolder({
    "cours/Réseaux.MD": "\uFEFF# Réseaux\r\n\r\nIntro.\r\n\r\n## Routage\r\n\r\nLe cœur de l'Université.\r\n",
    "old.txt": Buffer.from("un caf\xe9 serr\xe9", "latin1"),
    "wide.txt": Buffer.from("\uFEFFnotepad unicode", "utf16le"),
    "page.html": "<title>Garden</title><script>scripted()</script><h2>Roses</h2><p>Prune in <b>March</b>.</p>",
    "lease.pdf": pdfOf("The parties", "The deposit is two months of rent"),
    "report.docx": docxOf(
      paragraph("Budget", "Titre1") +
        "<w:p><w:r><w:t>Heli</w:t></w:r><w:del><w:r><w:delText>struck</w:delText></w:r></w:del><w:r><w:t>copter</w:t><w:tab/><w:t>R&amp;D</w:t></w:r></w:p>" +
        `<w:tbl><w:tr>${cell("fuel")}${cell("12")}</w:tr></w:tbl>`,
      paragraph("Audited yearly"),
    ),
    "tokyo.txt": "東京の天気は晴れです",
    "photo.jpg": "deposit",
  });
  const server = await startDocuments({ source });
  const best = async (query) => (await server.call("search", { query })).results[0];
  expect(server.first).toMatchObject({ documents: 7 });
  expect(server.first.problems).toBeUndefined();

  expect(await best("COEUR universite")).toEqual({
    path: "cours/Réseaux.MD",
    line: 5,
    heading: "Routage",
    passage: 2,
    url: pathToFileURL(join(source, "cours/Réseaux.MD")).href,
    text: "## Routage\n\nLe cœur de l'Université.",
    match: "all words",
  });
  expect(await best("how big are the deposits?")).toMatchObject({ path: "lease.pdf", page: 2, match: "some words" });
  expect(await best("prune")).toMatchObject({ path: "page.html", heading: "Roses" });
  expect(await best("helicopter")).toMatchObject({
    heading: "Budget",
    text: "# Budget\n\nHelicopter\tR&D\n\nfuel | 12 | \nAudited yearly",
  });
  expect(await best("cafe")).toMatchObject({ text: "un café serré" });
  expect(await server.paths("notepad")).toEqual(["wide.txt"]);
  expect(await server.paths("天気")).toEqual(["tokyo.txt"]);
  expect(await server.paths("scripted OR struck")).toEqual([]);
  expect((await server.call("read", { path: "lease.pdf" })).text).toMatch(
    /^\[page 1]\nThe parties\s+\[page 2]\nThe dep/,
  );

  const { tools } = await server.client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["search", "read", "list", "refresh"]);
  expect(tools.every(({ annotations }) => annotations.readOnlyHint)).toBe(true);
});

test("takes any text as a query", async () => {
  const server = await startDocuments({ source: makeFolder({ "a.txt": "C++ and node.js, near the title" }) });
  const parts = fc.constantFrom(
    ...`" ' ( ) * : ^ - + , { } \\ % \0 \uD800 AND OR NOT NEAR( title: é 東 😀 x`.split(" "),
    " ",
  );
  const queries = Array.from(fc.sample(fc.array(parts, { minLength: 1 }), { seed: 7, numRuns: 200 }), (some) =>
    some.join(""),
  );
  for (const query of [...queries, "word ".repeat(50_000)].filter((text) => text.trim()))
    expect((await server.call("search", { query })).results).toBeInstanceOf(Array);
  for (const query of ["C++", "node.js", '"near the', "title:"]) expect(await server.paths(query)).toEqual(["a.txt"]);
});

test("lists, reads a long document in parts, and searches within one folder", async () => {
  const book = Array.from({ length: 900 }, (_, line) => `Tide table, line ${line + 1}.\n`).join("");
  const decomposed = "été".normalize("NFD");
  const source = makeFolder({ "sea/book.txt": book, "sea2/a.txt": "tide", [`${decomposed}/b.txt`]: "a high tide" });
  const server = await startDocuments({ source });

  let text = "";
  for (let passage = 1; passage;) {
    const part = await server.call("read", { path: "/sea/book.txt", passage });
    expect(part.text.length).toBeLessThanOrEqual(8000);
    [text, passage] = [text + part.text, part.next];
  }
  expect(text).toBe(book);
  const [hit] = (await server.call("search", { query: '"line 700"' })).results;
  expect(hit.text).toMatch(new RegExp(`^Tide table, line ${hit.line}\\.`));

  expect(new Set(await server.paths("tide")).size).toBe(3);
  expect(await server.paths("tide", { path: "sea/", limit: 3 })).toEqual(Array(3).fill("sea/book.txt"));
  expect(await server.paths("tide", { path: "été" })).toEqual([`${decomposed}/b.txt`]);
  expect((await server.call("list")).entries).toContainEqual({ path: "sea/", documents: 1 });
  expect((await server.call("list", { path: "sea" })).entries).toMatchObject([{ path: "sea/book.txt" }]);
  expect(await server.failure("search", { query: "tide", path: "se" })).toMatchObject({ code: "not_found" });
});

test("follows edits, moves and deletions, across a restart", async () => {
  const source = makeFolder({ "a.txt": "apple", "b.txt": "banana", "old/c.txt": "cherry", "d/only.txt": "date" });
  utimesSync(join(source, "a.txt"), 1000, 1000);
  const first = await startDocuments({ source });
  await first.client.close();

  writeFileSync(join(source, "a.txt"), "melon");
  utimesSync(join(source, "a.txt"), 1000, 1000);
  utimesSync(join(source, "b.txt"), 2000, 2000);
  const server = await startDocuments({ source, refresh: 0 }, { home: first.home });
  expect(await server.paths("apple")).toEqual([]);
  expect(await server.paths("melon")).toEqual(["a.txt"]);

  renameSync(join(source, "old"), join(source, "new"));
  rmSync(join(source, "d/only.txt"));
  utimesSync(join(source, "b.txt"), 3000, 3000);
  expect(await server.call("refresh")).toMatchObject({ documents: 3, added: 1, updated: 0, removed: 2 });
  writeFiles(source, { "e.txt": "cherry jam" });
  await expect.poll(async () => (await server.paths("cherry OR date")).sort()).toEqual(["e.txt", "new/c.txt"]);
});

test("keeps the index while the folder, or one inside it, is missing or unmounted", async () => {
  const top = makeFolder({ "docs/a.txt": "apple", "docs/nas/deep/b.txt": "banana" });
  const source = join(top, "docs");
  const server = await startDocuments({ source });

  renameSync(source, join(top, "away"));
  expect((await server.failure("refresh")).message).toContain("does not exist");
  mkdirSync(source);
  expect(await server.failure("refresh")).toMatchObject({ code: "source_empty" });
  expect(await server.call("search", { query: "apple" })).toMatchObject({
    results: [{ path: "a.txt" }],
    stale: expect.stringContaining("unmounted"),
  });

  renameSync(join(top, "away"), source);
  renameSync(join(source, "nas"), join(top, "disk"));
  mkdirSync(join(source, "nas"));
  for (const _ of [1, 2]) expect(await server.call("refresh")).toMatchObject({ removed: 0, unread: [{ path: "nas" }] });
  expect(await server.paths("banana")).toEqual(["nas/deep/b.txt"]);
  rmSync(join(source, "nas"), { recursive: true });
  expect(await server.call("refresh")).toMatchObject({ documents: 1, removed: 1 });
});

test("replaces a long document whole, and drops it although it is the last", async () => {
  const long = (word, count) => Array.from({ length: count }, (_, n) => `# ${word}\n${word}${n + 1}\n`).join("");
  const source = makeFolder({ "long.md": long("old", 1700) });
  const server = await startDocuments({ source });
  expect(server.first).toMatchObject({ added: 1, passages: 1700 });

  writeFiles(source, { "long.md": long("new", 1001) });
  expect(await server.call("refresh")).toMatchObject({ updated: 1, passages: 1001 });
  expect(await server.paths("old")).toEqual([]);
  for (const passage of [1, 500, 501, 1001])
    expect((await server.call("search", { query: `new${passage}` })).results[0]).toMatchObject({ passage });

  rmSync(join(source, "long.md"));
  expect(await server.call("refresh")).toMatchObject({ removed: 1, documents: 0, passages: 0 });
  expect(await server.paths("new")).toEqual([]);
});

test("reports each bad file and indexes the rest", async () => {
  const source = makeFolder({
    "binary.txt": Buffer.from([1, 0, 2]),
    "broken.pdf": "%PDF-1.4 and no more",
    "broken.docx": "not a zip",
    "huge.txt": "",
    "headings.md": "# a\nb\n".repeat(60_000),
    "scan.pdf": pdfOf(""),
    "empty.md": "",
    "good.pdf": pdfOf("walnut"),
    "was-good.docx": docxOf(paragraph("hazelnut")),
  });
  truncateSync(join(source, "huge.txt"), 60 * 1024 * 1024);
  const server = await startDocuments({ source });
  expect(Object.fromEntries(server.first.unread.map(({ path, problem }) => [path, problem]))).toEqual({
    "binary.txt": "It is not text.",
    "broken.pdf": "The document could not be read. Invalid PDF structure.",
    "broken.docx": expect.stringContaining("not a Word file"),
    "headings.md": "It has more than 50,000 passages.",
    "huge.txt": "It is larger than 50 MiB.",
    "scan.pdf": expect.stringContaining("scan"),
  });
  expect(await server.call("search", { query: "walnut" })).toMatchObject({ results: [{ page: 1 }], problems: 6 });

  writeFiles(source, { "broken.pdf": pdfOf("mended"), "was-good.docx": "damaged" });
  await server.call("refresh");
  expect(await server.paths("mended OR hazelnut")).toEqual(["broken.pdf"]);
});

test("reads nothing outside the folder, and nothing hidden", async () => {
  const top = makeFolder({
    "private/p.txt": "outside",
    "docs/in.txt": "inside",
    "docs/swapped.txt": "swapped",
    "docs/.git/h.txt": "outside",
  });
  symlinkSync(join(top, "private"), join(top, "docs/folder"));
  symlinkSync(join(top, "private/p.txt"), join(top, "docs/file.txt"));
  symlinkSync(join(top, "docs"), join(top, "docs/loop"));
  symlinkSync(join(top, "docs"), join(top, "chosen"));
  const server = await startDocuments({ source: join(top, "chosen") });
  rmSync(join(top, "docs/swapped.txt"));
  symlinkSync(join(top, "private/p.txt"), join(top, "docs/swapped.txt"));
  expect(await server.call("refresh")).toMatchObject({ documents: 1 });
  expect(await server.paths("outside OR inside OR swapped")).toEqual(["in.txt"]);
  for (const path of ["../private/p.txt", join(top, "private/p.txt"), "file.txt", "folder/p.txt"])
    expect(await server.failure("read", { path })).toMatchObject({ code: "not_found" });
});

test("fails a search of a folder that never existed, rather than finding nothing", async () => {
  const server = await startServer("documents", { source: join(makeFolder(), "typo") });
  expect((await server.failure("search", { query: "a" })).message).toMatch(/typo cannot be read: it does not exist/);
});

test.each([
  [["--source", "ftp://127.0.0.1/x"], "an http or https URL"],
  [["--source", ".", "--embeddings-model", "m"], "go together"],
  [["--source", ".", "--refresh", "soon"], "number of seconds"],
])("refuses the settings %j", async (flags, message) => {
  expect((await run(makeFolder(), ["server", "documents", ...flags])).stderr).toContain(message);
});

test("passages hold all of a text, each at the line that it cites", async () => {
  const part = fc.constantFrom("word ", "\n", "\n\n", "# Title\n", "```\n", ". ", "😀".repeat(301), "x".repeat(333));
  const property = fc.property(fc.array(part, { size: "medium" }), (parts) => {
    const text = parts.join("");
    const passages = [...passagesOf({ text }, { hasLines: true })];
    expect(passages.map((passage) => passage.text.replace(/\s/g, "")).join("")).toBe(text.replace(/\s/g, ""));
    for (const passage of passages) {
      expect(passage.text.length <= 900 && passage.text.isWellFormed()).toBe(true);
      expect(text.split("\n")[passage.line - 1]).toContain(passage.text.trim().split("\n")[0]);
    }
  });
  await fc.assert(property, { seed: 7 });
});
