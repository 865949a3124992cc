// How well and how fast tools are found. TALARIA_TEST_DATA adds the labelled sets. EMBEDDINGS_URL and EMBEDDINGS_MODEL
// (and EMBEDDINGS_KEY) add hybrid search on them.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { createLog } from "../../src/runtime/log.ts";
import { Secrets } from "../../src/runtime/secrets.ts";
import { createEmbeddings } from "../../src/search/embeddings.ts";
import { ToolSearch } from "../../src/search/search.ts";
import { mean, ndcgAt5, readSet, SETS } from "../../test/support/search-sets.ts";
import { atEnd, installPeer, measure, row, scratchFolder } from "../harness.ts";
import { executor } from "../hub/client.ts";
import { prepareHub } from "../hub/contenders.ts";

/** Short queries, each with the operation of GitHub's API that it means. They are model-labelled. */
const GITHUB_QUERIES = {
  "star a repository": "activity/star-repo-for-authenticated-user",
  "search code": "search/code",
  "create a release": "repos/create-release",
  "trigger a workflow": "actions/create-workflow-dispatch",
  "get file contents": "repos/get-content",
  "list commits": "repos/list-commits",
  "comment on an issue": "issues/create-comment",
  "create issue": "issues/create",
  "list pull requests": "pulls/list",
  "creat isue": "issues/create",
  "merge pull request": "pulls/merge",
  "open a PR": "pulls/create",
  "fork a repo": "repos/create-fork",
  "delete a branch": "git/delete-ref",
  "who am I": "users/get-authenticated",
  "créer un ticket": "issues/create",
};
const QUERIES = Object.keys(GITHUB_QUERIES);
const LOAD = { count: 1600, warmUp: 800 };

const letters = (name) => name.toLowerCase().replace(/[^a-z0-9]/g, "");

async function labelledSets(label, embeddings) {
  const scores = [];
  for (const name of SETS) {
    const { tools, queries } = readSet(process.env.TALARIA_TEST_DATA, name);
    const search = new ToolSearch(tools, embeddings);
    await search.prepare();
    scores.push(await ndcgAt5(search, queries));
    row(`nDCG@5, ${label}, ${name}`, "", scores.at(-1));
  }
  row(`nDCG@5, ${label}, mean`, "", mean(scores));
}

function embeddingsFromEnvironment() {
  const { EMBEDDINGS_URL: base_url, EMBEDDINGS_MODEL: model, EMBEDDINGS_KEY: api_key } = process.env;
  const secrets = new Secrets();
  const runtime = { home: scratchFolder(), env: {}, secrets, log: createLog(secrets, "warn"), now: Date.now };
  const embeddings = createEmbeddings(runtime, { base_url, model, api_key });
  atEnd(() => embeddings?.close());
  return embeddings;
}

/** Through a running hub, as a client. Returns GitHub's tools. */
async function github() {
  const peer = installPeer("@octokit/openapi@24.0.0");
  const home = prepareHub({
    integrations: { github: { openapi: join(peer, "node_modules/@octokit/openapi/generated/api.github.com.json") } },
    toolkits: { search: { include: ["*"], mode: "search" }, code: { include: ["*"], mode: "code" } },
  });
  const hub = await home.start();
  const call = await hub.connect("search");
  row(
    "GitHub, first search, with the index",
    "ms",
    (await measure(() => call("search", { query: "a" }), { count: 1 })).p50,
  );

  const ranks = [];
  for (const [query, operation] of Object.entries(GITHUB_QUERIES)) {
    const { items } = (await call("search", { query, limit: 12 })).structuredContent;
    ranks.push(items.findIndex(({ path }) => letters(path) === letters(`github.${operation}`)) + 1 || Infinity);
  }
  console.log(QUERIES.map((query, n) => `${query}: ${ranks[n] === Infinity ? "missed" : ranks[n]}`).join("; "));
  row(`GitHub, of ${QUERIES.length} queries in the top five`, "", ranks.filter((rank) => rank <= 5).length);

  const execute = executor(await hub.connect("code"));
  const timings = {
    "GitHub, search over MCP": (n) => call("search", { query: QUERIES[n % QUERIES.length] }),
    "GitHub, describe over MCP": () => call("describe", { path: "github.issues.create" }),
    "GitHub, search in a script": (n) => execute(`return tools.search({ query: "${QUERIES[n % QUERIES.length]}" })`),
    "a script without a call": (n) => execute(`return ${n}`),
  };
  for (const [label, work] of Object.entries(timings)) row(`${label}, p50`, "ms", (await measure(work, LOAD)).p50);
  const { stdout } = spawnSync(process.execPath, home.command("tools", "--json"), { maxBuffer: 2 ** 26 });
  return JSON.parse(stdout);
}

/** The ranking alone, on the tools repeated under other integrations until there are `count`. */
async function rankingCost(tools, count) {
  const copies = Array.from({ length: count }, (_, n) => {
    const { name, description } = tools[n % tools.length];
    return { name, description, group: `api${Math.floor(n / tools.length)}` };
  });
  const search = new ToolSearch(copies);
  const work = (n) => search.search(QUERIES[n % QUERIES.length], { limit: 12 });
  row(`${count} tools, building the index`, "ms", (await measure(work, { count: 1 })).p50);
  return (await measure(work, LOAD)).p50;
}

export default async function search() {
  if (process.env.TALARIA_TEST_DATA) {
    await labelledSets("lexical");
    const embeddings = embeddingsFromEnvironment();
    if (embeddings) await labelledSets("hybrid", embeddings);
  }
  const tools = await github();
  row(`${tools.length} tools, one query, p50`, "ms", await rankingCost(tools, tools.length));
  const smaller = await rankingCost(tools, 2000);
  row("20000 tools, one query, p50", "ms", await rankingCost(tools, 20_000), { "2000 tools": smaller });
}
