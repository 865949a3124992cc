import { buildSchema, graphql, introspectionFromSchema } from "graphql";
import { expect, test } from "vitest";
import { hubFor, sendJson, startApi } from "../support/api.ts";
import { textOf } from "../support/hub.ts";
import { makeFolder, run } from "../support/talaria.ts";

const KEY = "Bearer shop-0123456789";
const SDL = `
  enum Color { RED BLUE }
  type Item { id: ID! name: String color: Color parts(first: Int!): [Item] maker: Maker }
  type Maker { id: ID! name: String }
  type PageInfo { hasNextPage: Boolean! }
  type Items { nodes: [Item] pageInfo: PageInfo! }
  type Added { item: Item }
  input NewItem { name: String! color: Color }
  type Query { item(id: ID!): Item items(first: Int = 10): Items greet(name: String): String broken: String }
  type Mutation { add(input: NewItem!): Added }
`;

async function startShop() {
  const item = { id: "1", name: "Pen", color: "RED", maker: { id: "7", name: "Bic" } };
  const rootValue = {
    item,
    items: { nodes: [item], pageInfo: { hasNextPage: false } },
    greet: ({ name }) => `Hello ${name}`,
    broken: () => new Error("Out of ink"),
    add: ({ input }) => ({ item: { id: "2", ...input } }),
  };
  const schema = buildSchema(SDL);
  return await startApi({
    async "/api"(response, { method, headers, body }) {
      if (headers.authorization !== KEY) return sendJson(response, 401, { message: "Who are you?" });
      if (method !== "POST") return response.writeHead(405).end();
      const { query, variables } = JSON.parse(body);
      sendJson(response, 200, await graphql({ schema, rootValue, source: query, variableValues: variables }));
    },
  });
}

test("finds the endpoint, introspects it, and asks before a mutation", async () => {
  const shop = await startShop();
  const home = makeFolder();
  const refused = await run(home, ["hub", "add", "shop", `${shop.url}/api`, "--kind", "graphql"]);
  expect(refused.stderr).toContain("did not give its schema (HTTP 401: Who are you?)");
  const added = await run(home, ["hub", "add", "shop", `${shop.url}/api`, "--header", `Authorization: ${KEY}`]);
  expect(added.stdout).toContain("5 tools, 4 allowed, 1 will ask");
});

test.each([
  ["shop.graphql", SDL],
  ["shop.json", JSON.stringify({ data: introspectionFromSchema(buildSchema(SDL)) })],
])("reads the schema from %s", async (name, content) => {
  const shop = await startShop();
  const home = makeFolder({ [name]: content });
  await run(home, ["hub", "add", "shop", name, "--base-url", `${shop.url}/api`, "--header", `Authorization: ${KEY}`]);
  expect(shop.requests).toEqual([]);
  expect((await run(home, ["hub", "call", "shop.query.greet", '{"name":"you"}'])).stdout).toContain("Hello you");
});

test("returns scalars by default, what is selected otherwise, and errors by their code", async () => {
  const shop = await startShop();
  const hub = await hubFor({ graphql: `${shop.url}/api`, headers: { Authorization: KEY } });
  const data = async (name, args) => (await hub.call(name, args)).structuredContent;
  const scalars = { id: "1", name: "Pen", color: "RED" };
  expect(await data("query.item", { id: 1 })).toEqual({ item: scalars });
  expect(await data("query.items")).toEqual({ items: { nodes: [scalars], pageInfo: { hasNextPage: false } } });
  expect(await data("query.item", { id: 1, select: "maker { name } # who" })).toEqual({
    item: { maker: { name: "Bic" } },
  });
  expect(await data("mutation.add", { input: { name: "Ink", color: null } })).toEqual({ add: { item: { id: "2" } } });
  expect((await data("query.broken")).error).toMatchObject({ code: "graphql_errors", message: "Out of ink" });
  expect(textOf(await hub.call("mutation.add", { input: { name: "Ink", color: "GREEN" } }))).toContain(
    'input.color must be one of "RED", "BLUE"',
  );
});

test("no argument becomes text of the operation", async () => {
  const shop = await startShop();
  const hub = await hubFor({ graphql: `${shop.url}/api`, headers: { Authorization: KEY } });
  const name = '") } mutation { add(input: {name: "x"}) { item { id } } } #';
  expect((await hub.call("query.greet", { name })).structuredContent).toEqual({ greet: `Hello ${name}` });
  const sent = shop.requests.length;
  for (const select of [
    "id } greet item(id: 2) { id",
    'id } mutation { add(input: {name: "x"}) { item { id } }',
    "{ id } { id }",
  ]) {
    expect(textOf(await hub.call("query.item", { id: 1, select }))).toContain("graphql_invalid_selection");
  }
  expect(shop.requests).toHaveLength(sent);
});
