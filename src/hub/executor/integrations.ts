// Each of Executor's connections becomes one integration. It gives no credential back, so each gets a placeholder.
import type { JsonObject } from "../../runtime/json.ts";
import type { Executor, ExecutorConfig, ExecutorConnection, ExecutorOAuthClient } from "./read.ts";

const MAX_NAME = 60;

export interface Carried {
  /** Its name here. */
  name: string;
  kind: string;
  connection: ExecutorConnection;
  /** Absent if it cannot be carried over. Its rules still are, for when it is added by hand. */
  definition?: JsonObject;
}

export function translateIntegrations(executor: Executor, notes: string[]): Carried[] {
  const names = new Set<string>();
  const secretNames = new Set<string>();
  // Sorted, so that every run gives the same names.
  const keyOf = ({ owner, name }: ExecutorConnection): string => `${owner} ${name}`;
  const sorted = executor.connections.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)));
  return executor.integrations
    .toSorted((a, b) => a.slug.localeCompare(b.slug))
    .flatMap(({ slug, kind, config }) => {
      const connections = sorted.filter(({ integration }) => integration === slug);
      if (connections.length === 0) notes.push(`${slug} has no connection, and so no tools. It is left out.`);
      return connections.map((connection) => {
        // Of several accounts none keeps the plain name, or a script written for another would reach it.
        const words =
          connections.length === 1
            ? [slug]
            : [slug, connection.owner === "org" ? "" : connection.owner, connection.name];
        const name = claim(
          names,
          words
            .filter(Boolean)
            .join("-")
            .replace(/[^\w-]/g, "-")
            .replace(/^[_-]+/, "")
            .slice(0, MAX_NAME),
        );
        if (name !== slug) notes.push(`${slug}.${connection.owner}.${connection.name} is now ${name}.`);

        const obstacle = obstacleTo(name, kind, config);
        if (obstacle || !config) {
          notes.push(`${name} is left out: ${obstacle}`);
          return { name, kind, connection };
        }
        const placeholders = new Map<string, string>();
        const secret = (variable: string): string => {
          const wanted = `IMPORTED_${name}_${variable}`.replace(/\W/g, "_").toUpperCase();
          if (!placeholders.has(variable)) placeholders.set(variable, `\${${claim(secretNames, wanted)}}`);
          return placeholders.get(variable) ?? "";
        };
        const client = executor.oauthClients.find(
          ({ slug: id, owner }) =>
            id === connection.oauthClient && owner === (connection.oauthClientOwner ?? connection.owner),
        );
        return { name, kind, connection, definition: define(kind, config, connection, client, secret) };
      });
    });
}

/** Patterns ignore letter case, so names must differ by more than that. */
function claim(taken: Set<string>, wanted: string): string {
  let name = wanted;
  for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${wanted}_${count}`;
  taken.add(name.toLowerCase());
  return name;
}

function obstacleTo(name: string, kind: string, config: ExecutorConfig | undefined): string | undefined {
  if (!config) return `there is no integration of the kind ${kind} here.`;
  const byHand = `Its rules are in place. Add it with: talaria hub add ${name}`;
  if (kind === "openapi" && !config.sourceUrl)
    return `its spec was pasted in, and Executor does not give it back. ${byHand} FILE`;
  // Executor sends such text as it is. Here it would be filled in from this machine's variables.
  if (JSON.stringify(config).includes("${"))
    return `its settings hold "\${", which would be read as a variable. ${byHand} TARGET`;
  return undefined;
}

function define(
  kind: string,
  config: ExecutorConfig,
  connection: ExecutorConnection,
  client: ExecutorOAuthClient | undefined,
  secret: (variable: string) => string,
): JsonObject {
  const method = config.authenticationTemplate?.find(({ slug }) => slug === connection.template);
  if (config.command) {
    const env = { ...config.env, ...Object.fromEntries(method?.vars.map((name) => [name, secret(name)]) ?? []) };
    return withoutEmpty({ command: config.command, args: config.args, cwd: config.cwd, env });
  }
  const headers = { ...config.headers };
  const query = { ...config.queryParams };
  for (const { carrier, name, prefix, variable, literal } of method?.placements ?? []) {
    (carrier === "query" ? query : headers)[name] = literal ?? (prefix ?? "") + secret(variable ?? "token");
  }
  let login: JsonObject = {};
  if (method?.kind === "oauth2" || client) {
    // A client that Executor registered by itself is tied to its address. We register our own.
    const ownApp = client?.origin?.kind === "dynamic_client_registration" ? undefined : client;
    const oauth = withoutEmpty({
      flow: ownApp?.grant === "client_credentials" ? "client_credentials" : undefined,
      client_id: ownApp?.clientId,
      client_secret: ownApp && secret("client_secret"),
      authorization_url: ownApp?.authorizationUrl ?? method?.authorizationUrl,
      token_url: ownApp?.tokenUrl ?? method?.tokenUrl,
      scope: connection.oauthScope ?? method?.scopes.join(" "),
    });
    login = { auth: "oauth", oauth };
  }
  if (kind === "openapi")
    return withoutEmpty({ openapi: config.sourceUrl, base_url: config.baseUrl, headers, query, ...login });
  if (kind === "graphql") return withoutEmpty({ graphql: config.endpoint, headers, query, ...login });
  const transport = config.remoteTransport === "sse" ? "sse" : undefined;
  return withoutEmpty({ url: withQuery(config.endpoint ?? "", query), transport, headers, ...login });
}

/** Placeholders stay as they are written. */
function withQuery(url: string, query: Record<string, string>): string {
  const pairs = new URLSearchParams(query).toString().replace(/%24%7B(\w+)%7D/g, "$${$1}");
  return pairs ? `${url}${url.includes("?") ? "&" : "?"}${pairs}` : url;
}

function withoutEmpty(settings: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value && Object.keys(value).length > 0));
}
