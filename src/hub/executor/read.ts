// Reads what a running Executor holds, through its HTTP API. It only ever sends GET.
import * as z from "zod";
import { createFetch } from "../../http/fetch.ts";
import { codeOf, explain, TalariaError } from "../../runtime/errors.ts";
import { parseJson } from "../../runtime/json.ts";

const TIMEOUT_MS = 120_000;

const strings = z.record(z.string(), z.string());
const Rule = z.object({
  id: z.string(),
  owner: z.string().default("toolkit"),
  pattern: z.string(),
  action: z.enum(["approve", "require_approval", "block"]),
  position: z.string(),
});
const Connection = z.object({
  owner: z.string(),
  name: z.string(),
  integration: z.string(),
  template: z.string(),
  oauthClient: z.string().nullish(),
  oauthClientOwner: z.string().nullish(),
  oauthScope: z.string().nullish(),
});
const AuthMethod = z.object({
  slug: z.string(),
  kind: z.string(),
  placements: z
    .array(
      z.object({
        carrier: z.string(),
        name: z.string(),
        prefix: z.string().nullish(),
        variable: z.string().nullish(),
        literal: z.string().nullish(),
      }),
    )
    .default([]),
  vars: z.array(z.string()).default([]),
  scopes: z.array(z.string()).default([]),
  authorizationUrl: z.string().nullish(),
  tokenUrl: z.string().nullish(),
});
/** The keys of all three kinds. */
const Config = z.object({
  endpoint: z.string().nullish(),
  remoteTransport: z.string().nullish(),
  command: z.string().nullish(),
  args: z.array(z.string()).nullish(),
  env: strings.nullish(),
  cwd: z.string().nullish(),
  sourceUrl: z.string().nullish(),
  baseUrl: z.string().nullish(),
  headers: strings.nullish(),
  queryParams: strings.nullish(),
  authenticationTemplate: z.array(AuthMethod).nullish(),
});
const OAuthClient = z.object({
  owner: z.string(),
  slug: z.string(),
  clientId: z.string(),
  grant: z.string(),
  authorizationUrl: z.string(),
  tokenUrl: z.string(),
  origin: z.object({ kind: z.string() }).nullish(),
});
const Tool = z.object({ address: z.string(), requiresApproval: z.boolean().nullish() });

export type ExecutorRule = z.output<typeof Rule>;
export type ExecutorConnection = z.output<typeof Connection>;
export type ExecutorConfig = z.output<typeof Config>;
export type ExecutorOAuthClient = z.output<typeof OAuthClient>;

export interface ExecutorToolkit {
  slug: string;
  owner: string;
  patterns: string[];
  rules: ExecutorRule[];
}

export interface Executor {
  /** `config` is absent for a kind that we do not have. */
  integrations: { slug: string; kind: string; config: ExecutorConfig | undefined }[];
  connections: ExecutorConnection[];
  oauthClients: ExecutorOAuthClient[];
  rules: ExecutorRule[];
  toolkits: ExecutorToolkit[];
  /** Read only if there are toolkits. */
  tools: z.output<typeof Tool>[];
}

/** Fails as a whole if any rule cannot be read or understood, so that nothing is carried over without its rules. */
export async function readExecutor(url: string, apiKey: string): Promise<Executor> {
  const get = reader(url, apiKey);
  const listed = await get(
    "/integrations",
    z.array(z.object({ slug: z.string(), kind: z.string(), canRemove: z.boolean() })),
  );
  const integrations: Executor["integrations"] = [];
  // Those that cannot be removed are Executor's own management tools.
  for (const { slug, kind } of listed.filter(({ canRemove }) => canRemove)) {
    const id = encodeURIComponent(slug);
    let config: ExecutorConfig | null | undefined;
    if (kind === "mcp") config = (await get(`/mcp/servers/${id}`, z.object({ config: Config }).nullable()))?.config;
    if (kind === "openapi" || kind === "graphql")
      config = await get(`/${kind}/integrations/${id}/config`, Config.nullable());
    integrations.push({ slug, kind, config: config ?? undefined });
  }
  const connections = await get("/connections", z.array(Connection));
  const usesOAuth = connections.some(({ oauthClient }) => oauthClient);
  const toolkits = await readToolkits(get);
  return {
    integrations,
    connections,
    oauthClients: usesOAuth ? await get("/oauth/clients", z.array(OAuthClient)) : [],
    rules: await get("/policies", z.array(Rule)),
    toolkits,
    tools: toolkits.length > 0 ? await get("/tools?includeAnnotations=true&includeBlocked=true", z.array(Tool)) : [],
  };
}

async function readToolkits(get: Get): Promise<ExecutorToolkit[]> {
  const List = z.object({ toolkits: z.array(z.object({ id: z.string(), slug: z.string(), owner: z.string() })) });
  const listed = await get("/toolkits", List).catch((error: unknown) => {
    // The build for one user has no toolkits.
    if (codeOf(error) === "not_executor") return { toolkits: [] };
    throw error;
  });
  const toolkits: ExecutorToolkit[] = [];
  for (const { id, slug, owner } of listed.toolkits) {
    const path = `/toolkits/${encodeURIComponent(id)}`;
    const { connections } = await get(
      `${path}/connections`,
      z.object({ connections: z.array(z.object({ pattern: z.string() })) }),
    );
    const { policies } = await get(`${path}/policies`, z.object({ policies: z.array(Rule) }));
    toolkits.push({ slug, owner, patterns: connections.map(({ pattern }) => pattern), rules: policies });
  }
  return toolkits;
}

type Get = <Value>(path: string, shape: z.ZodType<Value>) => Promise<Value>;

function reader(url: string, apiKey: string): Get {
  const fetch = createFetch();
  const { origin, pathname } = new URL(url);
  // People also paste the address that their MCP client uses.
  const base = origin + pathname.replace(/(\/api|\/mcp(\/toolkits\/[^/]+)?)?\/?$/, "");
  return async (path, shape) => {
    let response: Response;
    let body: unknown;
    try {
      const init = { headers: { authorization: `Bearer ${apiKey}` }, signal: AbortSignal.timeout(TIMEOUT_MS) };
      response = await fetch(`${base}/api${path}`, init);
      body = parseJson(await response.text());
    } catch (cause) {
      const hint = "Check that Executor is running at that address.";
      throw new TalariaError("unavailable", `Could not read ${base} (${codeOf(cause) ?? explain(cause)}).`, {
        hint,
        cause,
      });
    }
    const { status, ok } = response;
    if (status === 401 || status === 403) {
      throw new TalariaError("connection_rejected", `Executor refused the API key (HTTP ${status}).`, {
        hint: "Create one on its API keys page, or give the --auth-token of a local daemon.",
      });
    }
    if (status === 404 || (status < 400 && body === undefined)) {
      throw new TalariaError("not_executor", `${base} has no /api${path}.`, {
        hint: "Give the address of Executor's web pages.",
      });
    }
    const parsed = shape.safeParse(body);
    if (ok && parsed.success) return parsed.data;
    const [issue] = parsed.error?.issues ?? [];
    const problem = ok
      ? `in a form that is not known (${issue?.path.join(".")}: ${issue?.message})`
      : `with HTTP ${status}`;
    throw new TalariaError("executor_unreadable", `Executor answered /api${path} ${problem}.`, {
      hint: "Nothing was imported.",
    });
  };
}
