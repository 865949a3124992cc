// The reading half of Executor's HTTP API, and how Executor itself rules on a tool.
import { serveHttp } from "../support/http.ts";

export const EXECUTOR_KEY = "executor-api-key-0123";

/** Rules written as `[pattern, action, owner]`, in order. They are listed backwards, as only `position` counts. */
export function rulesOf(rules = []) {
  const placed = rules.map(([pattern, action, owner], index) => ({
    id: `pol_${index}`,
    owner,
    pattern,
    action,
    position: `a${String(index).padStart(3, "0")}`,
  }));
  return placed.reverse();
}

/** `state` may be changed between requests. Without `toolkits` it is the build for one user, which has none. */
export async function startExecutor(state) {
  function answer(path) {
    const { integrations = [], connections = [], rules = [], toolkits, tools = [], clients = [] } = state;
    const own = { slug: "executor", kind: "built-in", canRemove: false };
    const routes = {
      "/api/integrations": [own, ...integrations.map(({ slug, kind }) => ({ slug, kind, canRemove: true }))],
      "/api/connections": connections.map((connection) => ({
        owner: "org",
        name: "main",
        template: "none",
        oauthClient: null,
        ...connection,
      })),
      "/api/policies": rulesOf(rules.map(([pattern, action, owner = "org"]) => [pattern, action, owner])),
      "/api/tools": tools,
      "/api/oauth/clients": clients,
      "/api/toolkits": toolkits && {
        toolkits: toolkits.map(({ slug, owner = "org" }) => ({ id: `tk_${slug}`, slug, owner })),
      },
    };
    for (const { slug, kind, config } of integrations) {
      if (kind === "mcp") routes[`/api/mcp/servers/${slug}`] = { slug, kind, config };
      else routes[`/api/${kind}/integrations/${slug}/config`] = config;
    }
    for (const { slug, patterns = [], rules: own } of toolkits ?? []) {
      routes[`/api/toolkits/tk_${slug}/connections`] = { connections: patterns.map((pattern) => ({ pattern })) };
      routes[`/api/toolkits/tk_${slug}/policies`] = { policies: rulesOf(own) };
    }
    return routes[path];
  }

  return await serveHttp((request, response) => {
    const [path] = request.url.split("?");
    const body = answer(path);
    if (request.headers.authorization !== `Bearer ${EXECUTOR_KEY}`) response.writeHead(401).end();
    else if (request.method !== "GET" || body === undefined) response.writeHead(404).end();
    else if (path === state.failing) response.writeHead(500).end('{"_tag":"InternalError"}');
    else response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
}

/** The verdict of `rulesOf` rules on a four-part path, or undefined if none fits. */
export function executorVerdict(rules, path) {
  const fits = (pattern) =>
    pattern === "*" ||
    new RegExp(
      `^${pattern.replace(/\.\*$/, "#").replaceAll(".", "\\.").replaceAll("*", "[^.]+").replace("#", "(\\..+)?")}$`,
    ).test(path);
  const fitting = rules.filter(({ pattern }) => fits(pattern)).sort((a, b) => (a.position < b.position ? -1 : 1));
  const actions = [...Map.groupBy(fitting, ({ owner }) => owner).values()].map(([first]) => first.action);
  return ["block", "require_approval", "approve"].find((action) => actions.includes(action));
}
