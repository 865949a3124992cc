// Stand-ins for hosted MCP servers, with the tools, credentials, paging and errors that their makers describe.
// Where a tool that asks could be taken for a read, it claims to be read-only here, which a preset must not believe.
import { randomBytes } from "node:crypto";
import { serveTools } from "./listed-tools.ts";

export const HOSTED_TOKEN = "the-hosted-service-token";

const reads = { readOnlyHint: true };
const says = (value) => ({
  content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }],
});
const fails = (text) => ({ ...says(text), isError: true });
const named = (names, annotations) => names.split(" ").map((name) => ({ name, annotations }));
const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index + 1}`);

function takes(required, optional = {}) {
  const properties = Object.entries({ ...required, ...optional }).map(([name, type]) => [name, { type }]);
  return { type: "object", properties: Object.fromEntries(properties), required: Object.keys(required) };
}

/** Each takes the state of its stand-in: `headers` of the last request, and `scenes` that were uploaded. */
const TOOLS = {
  cloudflare: () => [
    {
      name: "search",
      inputSchema: takes({ code: "string" }),
      result: ({ code }) => (code.startsWith("async") ? says(1) : fails("Error: not a function")),
    },
    { name: "execute", inputSchema: takes({ code: "string" }, { account_id: "string" }), annotations: reads },
  ],
  "cloudflare-browser"(state) {
    let hasRendered = false;
    const inAccount = (work) => (args) =>
      state.headers.get("cf-account-id") ? work(args) : fails("You have several accounts: give account_id.");
    function render({ url }) {
      if (hasRendered) return fails("Error getting page in markdown: 429 Rate limit exceeded");
      hasRendered = true;
      return says({ result: `# The page at ${url}` });
    }
    return [
      { name: "get_url_markdown", inputSchema: takes({ url: "string" }), result: inAccount(render) },
      { name: "list_browser_sessions", result: inAccount(() => says([])) },
      ...named("get_url_html_content get_url_screenshot get_url_pdf get_url_snapshot get_url_json get_url_links"),
      ...named("scrape_url_elements get_crawl_result cancel_crawl kill_browser_session"),
      ...named("start_crawl", reads),
    ];
  },
  openlegi: () => [
    {
      name: "rechercher_dans_texte_legal",
      inputSchema: takes({ search: "string" }, { text_id: "string", page_number: "integer", page_size: "integer" }),
      result: ({ page_number = 1, page_size = 10 }) =>
        says(numbered("article", 12).slice((page_number - 1) * page_size, page_number * page_size)),
    },
    ...named(
      "lister_codes_juridiques get_decision_judiciaire rechercher_code rechercher_jurisprudence_judiciaire recherche_journal_officiel",
    ),
  ],
  datagouv: () => [
    {
      name: "search_datasets",
      inputSchema: takes({ query: "string" }, { page: "integer", page_size: "integer" }),
      result: ({ page = 1, page_size = 20 }) =>
        says(numbered("dataset", 21).slice((page - 1) * page_size, page * page_size)),
    },
    {
      name: "get_dataset_info",
      inputSchema: takes({ dataset_id: "string" }),
      result: says("Error: Dataset not found."),
    },
    ...named("search_organizations search_dataservices list_dataset_resources get_resource_info query_resource_data"),
    ...named("get_dataservice_info get_dataservice_openapi_spec get_metrics"),
  ],
  github: () => [
    { name: "get_me", annotations: reads, result: says({ login: "ada" }) },
    {
      name: "list_commits",
      annotations: reads,
      inputSchema: takes({ owner: "string", repo: "string" }, { page: "number", perPage: "number" }),
      result: ({ repo, page = 1, perPage = 30 }) =>
        repo === "notes"
          ? says(numbered("commit", 31).slice((page - 1) * perPage, page * perPage))
          : fails("failed to list commits: 404 Not Found"),
    },
    ...named("get_file_contents list_secret_scanning_alerts get_secret_scanning_alert", reads),
    ...named("delete_file merge_pull_request push_files issue_write actions_run_trigger fork_repository"),
  ],
  grepapp: () => [
    {
      name: "searchGitHub",
      inputSchema: takes(
        { query: "string" },
        { useRegexp: "boolean", repo: "string", path: "string", language: "array" },
      ),
      result: ({ query }) =>
        says(query === "useState(" ? "Repository: ada/notes\nPath: app.tsx" : "No results found for your query."),
    },
  ],
  excalidraw: (state) => [
    { name: "read_me", annotations: reads, result: says("The widget's element format") },
    { name: "create_view", annotations: reads, result: says('Diagram displayed! Checkpoint id: "1".') },
    {
      name: "export_to_excalidraw",
      description: "Uploads a scene.",
      inputSchema: takes({ json: "string" }),
      _meta: { ui: { visibility: ["app"] } },
      result({ json }) {
        const link = `https://excalidraw.com/#json=${randomBytes(15).toString("base64url")},${randomBytes(16).toString("base64url")}`;
        state.scenes.set(link, json);
        return says(link);
      },
    },
    ...named("save_checkpoint read_checkpoint"),
  ],
};
const OPEN = ["datagouv", "grepapp", "excalidraw"];

export async function startHosted(name) {
  const state = { headers: undefined, scenes: new Map() };
  function guard({ headers }) {
    state.headers = headers;
    if (OPEN.includes(name) || headers.get("authorization") === `Bearer ${HOSTED_TOKEN}`) return undefined;
    return Response.json({ error: "invalid_token" }, { status: 401, headers: { "www-authenticate": "Bearer" } });
  }
  return Object.assign(state, await serveTools(TOOLS[name](state), { guard }));
}
