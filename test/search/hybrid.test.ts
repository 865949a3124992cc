import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test } from "vitest";
import { startEmbeddings } from "../fakes/embeddings.ts";
import { startErrands } from "../fakes/errands.ts";
import { startHub, textOf } from "../support/hub.ts";
import { makeFolder, run } from "../support/talaria.ts";

const KEY = "sk-embeddings-0123456789";

async function prepare(apiKey) {
  const [errands, model] = [await startErrands(), await startEmbeddings(KEY)];
  onTestFinished(errands.close);
  onTestFinished(model.close);
  const file = {
    integrations: { errands: { url: errands.url } },
    toolkits: { default: { include: ["*"], mode: "search" } },
  };
  const embeddings = { base_url: model.url, model: "small", api_key: apiKey };
  return { model, file, home: makeFolder({ "config.yaml": { embeddings }, "hub.yaml": file }) };
}

test("finds by meaning, with each tool embedded once, and by words when the endpoint dies", async () => {
  const { model, file, home } = await prepare(KEY);
  await run(home, ["hub", "apply", "hub.yaml"]);
  expect(model.inputs).toHaveLength(3);

  const client = await (await startHub(file, { home })).connect();
  const search = (query) => client.callTool({ name: "search", arguments: { query } });
  expect((await search("un courrier")).structuredContent.items[0].path).toBe("errands.send");
  expect(model.inputs.slice(3)).toEqual(["un courrier"]);

  model.padding = 5;
  expect(textOf(await search("un dossier"))).toContain("model has changed");
  expect((await search("un dossier")).structuredContent.items[0].path).toBe("errands.erase");

  await model.close();
  const { items, notice } = (await search("letter")).structuredContent;
  expect(items).toMatchObject([{ path: "errands.send" }]);
  expect(notice).toMatch(/could not be reached.*words alone/);
});

test("vectors that have long gone unused are removed, and old ones that are still in use are not", async () => {
  const { model, home } = await prepare(KEY);
  await run(home, ["hub", "apply", "hub.yaml"]);
  using db = new DatabaseSync(join(home, "embeddings.db"));
  db.exec("update vectors set used_at = 0");
  db.exec(
    `insert into vectors (key, used_at, vector) values ('gone', 0, ''), ('of another toolkit', ${Date.now()}, '')`,
  );

  await run(home, ["hub", "search", "letter"]);
  const keys = db
    .prepare("select key from vectors")
    .all()
    .map(({ key }) => key);
  expect(keys).toHaveLength(4);
  expect(keys).not.toContain("gone");
  expect(model.inputs.slice(3)).toEqual(["letter"]);
});

test("a refused key is reported without being shown", async () => {
  const { home } = await prepare("sk-wrong-0123456789");
  await run(home, ["hub", "apply", "hub.yaml"]);
  const { json, stderr } = await run(home, ["hub", "search", "send", "letter", "--json"]);

  expect(json()).toMatchObject([{ path: "errands.send", policy: "ask" }]);
  expect(stderr).toMatch(/warning: The embeddings endpoint answered 401/);
  expect(stderr).not.toContain("sk-wrong");
});
