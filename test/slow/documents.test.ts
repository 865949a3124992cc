// Needs rclone, python3 with venv, PyPI and Hugging Face.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { Ajv } from "ajv";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { docxOf, paragraph, pdfOf } from "../fakes/documents.ts";
import { startEmbeddings } from "../fakes/embeddings.ts";
import { startOcis } from "../fakes/ocis.ts";
import { startQdrant } from "../fakes/qdrant.ts";
import { startDocuments } from "../support/documents.ts";
import { freePort } from "../support/http.ts";
import { startServer } from "../support/servers.ts";
import { makeFolder, ROOT, start, TEST_DATA, writeFiles } from "../support/talaria.ts";

test("follows a folder on a real WebDAV server, and outlasts the server", async () => {
  const odd = "Été 100% + co/a #1 & [b]?;'.md";
  const served = makeFolder({
    [`my docs/${odd}`]: "# Apples\nCider",
    "my docs/deep/er/lease.pdf": pdfOf("one", "the deposit"),
    "my docs/report.docx": docxOf(paragraph("helicopter")),
    "my docs/broken.pdf": "no",
    "my docs 2/other.txt": "Cider",
  });
  const [address, username, password] = [`127.0.0.1:${await freePort()}`, "zoé", "a pass:word of hers"];
  const flags = [
    "--addr",
    address,
    "--user",
    username,
    "--pass",
    password,
    "--baseurl",
    "/dav",
    "--dir-cache-time",
    "0s",
  ];
  async function serve() {
    const running = start(makeFolder(), ["serve", "webdav", served, ...flags], { command: ["rclone"] });
    await running.waitFor(/started on/i);
    return running;
  }
  const rclone = await serve();
  const settings = { source: `http://${address}/dav/my docs`, username, password };
  const server = await startDocuments(settings);
  expect(server.first).toMatchObject({ documents: 3, unread: [{ path: "broken.pdf" }] });
  expect(await server.paths("cider")).toEqual([odd]);
  expect((await server.call("search", { query: "deposit" })).results).toMatchObject([{ page: 2 }]);
  expect(await server.call("refresh")).toMatchObject({ added: 0, updated: 0, removed: 0 });

  await rclone.stop();
  rmSync(join(served, "my docs/deep"), { recursive: true });
  writeFiles(served, { [`my docs/${odd}`]: "# Apples\nJuice" });
  expect(await server.failure("refresh")).toMatchObject({ code: "source_down" });
  expect(await server.paths("deposit")).toEqual(["deep/er/lease.pdf"]);

  await serve();
  expect(await server.call("refresh")).toMatchObject({ documents: 2, updated: 1, removed: 1 });
  expect(await server.paths("deposit OR cider OR juice")).toEqual([odd]);
  const stranger = await startServer("documents", { ...settings, password: "not her password" });
  expect((await stranger.failure("refresh")).message).toContain("401");
});

/** Each document, with a model-labelled question that shares no telling word with it. */
const ASKED = [
  ["The tenant pays 650 euros to the landlord on the first of each month.", "how much is my apartment's rent"],
  ["Whisk eggs, flour and milk, then fry thin layers in a buttered pan.", "pancake recipe"],
  ["Take one tablet of amoxicillin three times daily for a week.", "antibiotic dosage"],
  ["Boarding closes at gate 14, forty minutes before departure to Lisbon.", "flight information for Portugal"],
  ["The mechanic replaced the brake pads and changed the engine oil.", "car repair"],
  ["Snapshots are copied nightly to a second disk and kept for a year.", "backup policy"],
  ["Rex had his rabies shot at the veterinary clinic.", "dog vaccination"],
  ["Prune the roses in March and water the tomatoes at dusk.", "gardening advice"],
];

test("with a real model, finds by meaning what words cannot, and still finds an exact code", async () => {
  const venv = makeFolder();
  const python = join(venv, "bin/python");
  execFileSync("python3", ["-m", "venv", venv]);
  execFileSync(python, [
    "-m",
    "pip",
    "install",
    "--quiet",
    "--no-compile",
    "onnxruntime==1.32.0",
    "tokenizers==0.22.2",
    "huggingface_hub==1.33.0",
  ]);
  const model = start(venv, [join(ROOT, "test/programs/embeddings.py")], { command: [python], env: process.env });
  const [, embeddings_url] = await model.waitFor(/ready at (\S+)\n/, 400_000);
  const qdrant = await startQdrant(undefined);
  onTestFinished(qdrant.close);

  const files = Object.fromEntries(ASKED.map(([text], index) => [`${index}.txt`, text]));
  const source = makeFolder({ ...files, "x.txt": "Reference ZK-4471.", "y.txt": "Reference ZK-4417." });
  const words = await startDocuments({ source });
  for (const [, question] of ASKED) expect(await words.paths(question), question).toEqual([]);

  for (const place of [{}, { qdrant_url: qdrant.url }]) {
    const hybrid = await startDocuments({ source, embeddings_url, embeddings_model: "all-MiniLM-L6-v2", ...place });
    for (const [index, [, question]] of ASKED.entries())
      expect(await hybrid.paths(question, { limit: 1 }), question).toEqual([`${index}.txt`]);
    expect(await hybrid.paths("ZK-4417", { limit: 1 })).toEqual(["y.txt"]);
  }
});

/** What is wrong with a value, by a schema of an OpenAPI description. */
function faultsOf({ components }, schema, value) {
  const json = JSON.stringify({ ...schema, components }, (key, part) => {
    return part?.nullable === true && !part.type ? { type: "null" } : part;
  });
  const validate = new Ajv({ strict: false, validateFormats: false, validateSchema: false }).compile(JSON.parse(json));
  return validate(value) ? [] : validate.errors;
}

test.skipIf(!TEST_DATA)("every request to Qdrant is one that its OpenAPI description allows", async () => {
  const spec = JSON.parse(gunzipSync(readFileSync(join(TEST_DATA, "openapi/qdrant.json.gz"))).toString());
  const [embeddings, qdrant] = [await startEmbeddings("key"), await startQdrant(undefined)];
  onTestFinished(embeddings.close);
  onTestFinished(qdrant.close);
  const source = makeFolder({ "a.txt": "letter", "b.txt": "folder" });
  const hybrid = { embeddings_url: embeddings.url, embeddings_model: "m", embeddings_key: "key" };
  const server = await startDocuments({ source, ...hybrid, qdrant_url: qdrant.url });
  rmSync(join(source, "b.txt"));
  await server.call("refresh");
  await server.paths("courrier");

  expect(new Set(qdrant.requests.map(({ route }) => route)).size).toBe(7);
  for (const { method, route, body } of qdrant.requests) {
    const { requestBody } = spec.paths[route][method.toLowerCase()];
    expect(faultsOf(spec, requestBody?.content["application/json"].schema ?? { type: "null" }, body), route).toEqual(
      [],
    );
  }
});

test.skipIf(!TEST_DATA)("the fake oCIS lists drives as the Libre Graph description says", async () => {
  const spec = parse(readFileSync(join(TEST_DATA, "openapi/libre-graph.yaml"), "utf8"));
  const ocis = await startOcis([{ name: "A" }, { name: "B", isDisabled: true }, { name: "C" }]);
  onTestFinished(ocis.close);
  const { schema } = spec.paths["/v1.0/me/drives"].get.responses[200].content["application/json"];
  const page = await ocis.drives();
  expect(faultsOf(spec, schema, page)).toEqual([]);
  expect(faultsOf(spec, schema, { value: [{ ...page.value[0], name: 1 }] })).not.toEqual([]);
});
