import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ToolSearch } from "../../src/search/search.ts";

const tool = (path, description, parameters = []) => {
  const [group, name] = path.split(".");
  const properties = Object.fromEntries(parameters.map((parameter) => [parameter, { type: "string" }]));
  return { path, group, name, description, inputSchema: { type: "object", properties } };
};

const TOOLS = [
  tool("docker.restartContainer", "Restart a container"),
  tool("docker.listContainerLogs", "List the logs of a container", ["tail"]),
  tool("docker.list_containers", "List containers"),
  tool("docker.removeVolume", "Remove a volume"),
  tool("docker.inspect_volume", "Inspect a volume"),
  ...["start", "stop", "clone", "migrate", "resize"].map((verb) => tool(`cloud.${verb}`, `${verb} a virtual machine`)),
  tool("cloud.stop_billing", "Stop billing"),
  tool("books.search_books", "Search the catalog", ["words"]),
  tool("books.get_reviews", "Get the reviews of a book", ["bookId"]),
  tool("agenda.evenements", "Liste les événements du jour"),
  tool("tenki.yohou", "明日の天気予報を取得します"),
];

async function paths(query, options) {
  const { hits } = await new ToolSearch(TOOLS).search(query, { limit: 5, ...options });
  return hits.map((hit) => hit.tool.path);
}

test.each([
  ["restarting my containers", "docker.restartContainer"],
  ["list containers", "docker.list_containers"],
  ["docker.list_containers", "docker.list_containers"],
  ["delete volume", "docker.removeVolume"],
  ["restrt contaner", "docker.restartContainer"],
  ["migr", "cloud.migrate"],
  ["stop VM", "cloud.stop"],
  ["tail", "docker.listContainerLogs"],
  ["EVENEMENTS", "agenda.evenements"],
  ["天気", "tenki.yohou"],
])("%s finds %s first", async (query, path) => {
  expect((await paths(query))[0]).toBe(path);
});

test("a query that names a thing also finds the tool that turns names into ids", async () => {
  expect(await paths("reviews of Middlemarch")).toEqual(["books.get_reviews", "books.search_books"]);
  expect(await paths("reviews")).toEqual(["books.get_reviews"]);
});

test("a query without a known word finds nothing", async () => {
  for (const query of ["", "the of", "xylophone", "constructor __proto__"]) expect(await paths(query)).toEqual([]);
});

test("pages and filters cut one and the same ranking", async () => {
  const words = fc.array(fc.constantFrom("list", "create", "user", "file", "tag", "é"), { maxLength: 5 });
  const text = words.map((some) => some.join(" "));
  const tools = fc.array(fc.record({ name: text, description: text, isShown: fc.boolean() }), {
    maxLength: 60,
    size: "max",
  });
  const isSame = async (all, query, limit, offset) => {
    const search = new ToolSearch(all);
    const whole = (await search.search(query, { limit: 100 })).hits.filter((hit) => hit.tool.isShown);
    const page = await search.search(query, { limit, offset, only: (each) => each.isShown });
    expect(page).toEqual({ hits: whole.slice(offset, offset + limit), total: whole.length });
  };
  await fc.assert(fc.asyncProperty(tools, text, fc.integer({ min: 1, max: 6 }), fc.nat(6), isSame), { seed: 4 });
});
