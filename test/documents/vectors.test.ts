import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { startEmbeddings } from "../fakes/embeddings.ts";
import { startQdrant } from "../fakes/qdrant.ts";
import { startDocuments } from "../support/documents.ts";
import { makeFolder, writeFiles } from "../support/talaria.ts";

const KEY = "a-key-for-both-services";
const FILES = { "post/a.md": "# One\nA letter.\n# Two\nA receipt.", "post2/b.txt": "Erase it all." };

async function hybrid(place, files = FILES) {
  const [embeddings, qdrant] = [await startEmbeddings(KEY), await startQdrant(KEY)];
  onTestFinished(embeddings.close);
  onTestFinished(qdrant.close);
  const settings = {
    source: makeFolder(files),
    embeddings_url: embeddings.url,
    embeddings_model: "small",
    embeddings_key: KEY,
    ...(place === "Qdrant" && { qdrant_url: qdrant.url, qdrant_key: KEY }),
  };
  return { embeddings, qdrant, settings, points: () => qdrant.collections.get("talaria_documents")?.points };
}

describe.each(["the index", "Qdrant"])("with vectors in %s", (place) => {
  test("finds by meaning, embeds only what changed, and forgets what is deleted", async () => {
    const { embeddings, settings, points } = await hybrid(place);
    const server = await startDocuments(settings);
    const best = async (query) => (await server.call("search", { query })).results[0];
    expect(await best("courrier")).toMatchObject({ heading: "One", match: "meaning" });
    expect(await best("receipt")).toMatchObject({ heading: "Two", match: "all words" });
    expect(await server.paths("dossier", { path: "post" })).toEqual(["post/a.md", "post/a.md"]);
    expect(await best("dossier")).toMatchObject({ path: "post2/b.txt" });

    embeddings.inputs.length = 0;
    writeFiles(settings.source, { "post/a.md": "# One\nA letter.\n# Two\nLook here." });
    rmSync(join(settings.source, "post2/b.txt"));
    expect(await server.call("refresh")).toMatchObject({ passages: 2, vectors: 2 });
    expect(embeddings.inputs).toEqual([expect.stringContaining("Look here")]);
    expect(points()?.size).toBe(place === "Qdrant" ? 2 : undefined);
    expect(await best("cherche")).toMatchObject({ heading: "Two" });
    expect(await server.paths("dossier")).not.toContain("post2/b.txt");

    await server.client.close();
    embeddings.inputs.length = 0;
    await startDocuments({ ...settings, embeddings_model: "large" }, { home: server.home });
    expect(embeddings.inputs).toHaveLength(2);
  });
});

test("goes by words while the endpoint refuses, says so, and catches up", async () => {
  const { settings } = await hybrid("the index");
  const server = await startDocuments({ ...settings, embeddings_key: "a-wrong-key-that-is-echoed" });
  const found = await server.call("search", { query: "letter" });
  expect(found).toMatchObject({ results: [{ heading: "One" }], embeddings: expect.stringContaining("401") });
  expect(JSON.stringify(found) + server.stderr).not.toContain("a-wrong-key");
  await server.client.close();
  expect((await startDocuments(settings, { home: server.home })).first).toMatchObject({ vectors: 3 });
});

test("a passage that the endpoint refuses costs only its own vector", async () => {
  const { embeddings, settings } = await hybrid("the index");
  embeddings.refused = /receipt/;
  const server = await startDocuments(settings);
  expect(server.first).toMatchObject({ passages: 3, vectors: 2, embeddings: expect.stringContaining("post/a.md") });
  expect((await server.paths("dossier"))[0]).toBe("post2/b.txt");
});

test("embeds again when the endpoint serves another model under the same name", async () => {
  const { embeddings, settings } = await hybrid("the index");
  const server = await startDocuments(settings);
  embeddings.padding = 5;
  expect((await server.call("search", { query: "dossier" })).embeddings).toContain("another model");
  await server.call("refresh");
  expect((await server.paths("dossier"))[0]).toBe("post2/b.txt");
});

test("outlasts Qdrant being down or wiped, and leaves another index's points alone", async () => {
  const { qdrant, settings, points } = await hybrid("Qdrant");
  const server = await startDocuments(settings);
  qdrant.isDown = true;
  expect(await server.call("refresh")).toMatchObject({ vectors: 3, embeddings: expect.stringContaining("503") });
  expect(await server.call("search", { query: "letter" })).toMatchObject({
    results: [{ heading: "One" }],
    embeddings: expect.stringContaining("words alone"),
  });

  qdrant.isDown = false;
  qdrant.collections.clear();
  await server.call("refresh");
  const other = await startDocuments({ ...settings, source: makeFolder({ "other.txt": "letter" }) });
  expect(points().size).toBe(4);
  expect(await other.paths("courrier")).toEqual(["other.txt"]);
  expect(JSON.stringify([...points().values()])).not.toMatch(/letter|post/);
});
