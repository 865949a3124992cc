// An OpenAPI 3 or Swagger 2 spec as tools, one for each operation.
import { isObject, type JsonObject } from "../../../runtime/json.ts";
import { shorten } from "../../../runtime/text.ts";
import { asList, asObject, asText } from "../../schema/keywords.ts";
import { invalidSpec, type Reading } from "../api/document.ts";
import type { OpenApiSettings } from "../api/settings.ts";
import { annotationsOf, type ApiSpec, type ApiTool } from "../api/spec.ts";
import { readSpec } from "./document.ts";
import { isReadOnly } from "./effects.ts";
import { Inputs } from "./inputs.ts";
import { nameOperations, type Nameable } from "./names.ts";
import { kindOfMedia } from "./operation.ts";
import { Schemas } from "./schemas.ts";
import { chooseAddresses, credentialAdvice, oauthOf } from "./servers.ts";

// TRACE is left out: it would echo the credentials.
const METHODS = ["get", "put", "post", "delete", "patch", "head", "options", "query"];
const MAX_DESCRIPTION = 2000;

interface Found extends Nameable {
  node: JsonObject;
  parameters: unknown[];
  servers: unknown;
}

export async function importOpenApi(settings: OpenApiSettings, reading: Reading): Promise<ApiSpec> {
  const spec = await readSpec(settings.openapi, reading);
  const schemas = new Schemas(spec);
  const found = findOperations(spec, schemas);
  if (found.length === 0) throw invalidSpec(settings.openapi, "describes no operation.");
  const { baseUrl, servers } = chooseAddresses(
    found.map((operation) => operation.servers),
    settings,
  );
  const names = nameOperations(found);
  const tools = found.flatMap((operation, index) => {
    if (operation.node.deprecated === true && !settings.deprecated) return [];
    return [{ name: "", ...names[index], ...describeOperation(operation, servers[index], schemas, settings) }];
  });
  const definitions = schemas.definitions();

  const schemes = Object.values(asObject(asObject(spec.components).securitySchemes)).map((node) =>
    schemas.resolve(node),
  );
  const warnings = [...credentialAdvice(schemes, settings), ...otherOriginAdvice(baseUrl, servers, settings)];
  if (schemas.unresolved.size > 0) {
    const examples = [...schemas.unresolved].slice(0, 3).join(", ");
    warnings.push(`References that could not be followed (${schemas.unresolved.size}) are left open: ${examples}.`);
  }
  const { title, description } = asObject(spec.info);
  return {
    title: asText(title),
    description: shorten(asText(description), MAX_DESCRIPTION),
    baseUrl,
    tools,
    definitions,
    oauth: oauthOf(schemes, baseUrl),
    warnings,
  };
}

function findOperations(spec: JsonObject, schemas: Schemas): Found[] {
  return Object.entries(asObject(spec.paths)).flatMap(([path, declared]) => {
    const item = path.startsWith("x-") ? {} : schemas.resolve(declared);
    return METHODS.filter((method) => isObject(item[method])).map((method) => {
      const node = asObject(item[method]);
      return {
        method: method.toUpperCase(),
        path: path.startsWith("/") ? path : `/${path}`,
        operationId: asText(node.operationId),
        givenName: asText(node["x-executor-toolPath"]).trim(),
        tag:
          asList(node.tags)
            .map(asText)
            .find((tag) => tag.trim()) ?? "",
        node,
        parameters: [...asList(item.parameters), ...asList(node.parameters)],
        servers: [node.servers, item.servers, spec.servers].find((servers) => asList(servers).length > 0),
      };
    });
  });
}

function describeOperation(
  found: Found,
  server: string | undefined,
  schemas: Schemas,
  settings: OpenApiSettings,
): Omit<ApiTool, "name"> {
  const { method, path, node } = found;
  const inputs = new Inputs(schemas);
  inputs.addBody(method, node.requestBody);
  inputs.addParameters(path, found.parameters, settings);
  const { accept, returns } = readResponses(node.responses, schemas);
  const summary = asText(node.summary).trim();
  const details = asText(node.description).trim();
  const text = (details.startsWith(summary) ? details : `${summary}\n\n${details}`).trim() || `${method} ${path}`;
  return {
    description: shorten(node.deprecated === true ? `Deprecated. ${text}` : text, MAX_DESCRIPTION),
    inputSchema: inputs.schema as ApiTool["inputSchema"],
    annotations: annotationsOf(isReadOnly(found, summary), method === "PUT" || method === "DELETE"),
    returns,
    request: { method, path, server, parameters: inputs.parameters, bodies: inputs.bodies, accept },
  };
}

/** JSON is asked for wherever a successful answer offers it. */
function readResponses(responses: unknown, schemas: Schemas): { accept: string; returns?: JsonObject } {
  const successes = Object.entries(asObject(responses)).filter(([status]) => status.startsWith("2"));
  const answers = successes.length > 0 ? successes.map(([, answer]) => answer) : [asObject(responses).default];
  const offered = answers.flatMap((answer) => Object.entries(asObject(schemas.resolve(answer).content)));
  const json =
    offered.find(([type]) => type === "application/json") ??
    offered.find(([type]) => kindOfMedia(type) === "json" || type === "*/*");
  if (json) {
    return {
      accept: json[0].includes("*") ? "application/json, */*;q=0.8" : json[0],
      returns: schemas.convert(asObject(json[1]).schema, false),
    };
  }
  const types = new Set(offered.map(([type]) => type).filter((type) => /^[\w.+*-]+\/[\w.+*-]+$/.test(type)));
  return { accept: `${[...types].join(", ") || "application/json"}, */*;q=0.8` };
}

function otherOriginAdvice(baseUrl: string, servers: (string | undefined)[], settings: OpenApiSettings): string[] {
  const originsOf = (urls: (string | undefined)[]): Set<string> =>
    new Set(urls.flatMap((url) => (url ? [new URL(url).origin] : [])));
  const others = [...originsOf(servers).difference(originsOf([baseUrl, ...settings.credential_origins]))];
  if (others.length === 0) return [];
  return [
    `Some operations go to ${others.join(" and ")}, without credentials. To send them there too, set credential_origins.`,
  ];
}
