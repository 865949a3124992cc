import type { Fetch } from "../../http/fetch.ts";
import { authorizedFetch, renewalsEnded } from "../../mcp/oauth/authorized-fetch.ts";
import { TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import type { Integration, IntegrationParts } from "../integration.ts";
import { integrationLogin } from "../oauth/upstream.ts";
import { checkArguments } from "../schema/validate.ts";
import { connectApi, type Api } from "./api/call.ts";
import { fixedHeaders, hasCredentials, graphQlSettings, openApiSettings, type ApiSettings } from "./api/settings.ts";
import type { ApiTool, Authorize } from "./api/spec.ts";
import { settingsOf } from "./settings.ts";
import type { Source } from "./source.ts";

/** An OpenAPI or a GraphQL API. Its description is read only by `index`: calls need just the stored tools. */
export function apiSource(parts: IntegrationParts, integration: Integration, filled: JsonObject): Source {
  const { name, kind } = integration;
  const { runtime } = parts;
  const settings = settingsOf<ApiSettings>(name, kind === "openapi" ? openApiSettings : graphQlSettings, filled);
  const { baseUrl = "" } = integration.about();
  const closed = new AbortController();
  let connected: Api | undefined;
  // An API may echo the header that is made of `basic`.
  runtime.secrets.add(fixedHeaders(settings).authorization);

  /** The login is looked up at the first request, as a description must be read before its endpoints are known. */
  function authorizing(needsToken: boolean): Authorize | undefined {
    if (settings.auth !== "oauth") return undefined;
    return (fetch) => {
      let authorized: Fetch | undefined;
      return async (url, init) => {
        authorized ??= authorizedFetch({ ...integrationLogin(parts, integration, filled), fetch, needsToken });
        return await authorized(url, init);
      };
    };
  }

  function api(): Api {
    return (connected ??= connectApi(settings, { baseUrl, secrets: runtime.secrets, authorize: authorizing(true) }));
  }

  return {
    async index() {
      const { importApi } = await import("./api/import.ts");
      // A description is often public, while a GraphQL endpoint wants a token even for its schema.
      const authorize = authorizing(kind === "graphql");
      const spec = await importApi(settings, { folder: runtime.home, signal: closed.signal, authorize });
      const followsSpec = "openapi" in settings && !settings.base_url;
      if (followsSpec && baseUrl && hasCredentials(settings)) refuseMove(name, baseUrl, spec.baseUrl);
      const about = { title: spec.title, baseUrl: spec.baseUrl, oauth: spec.oauth };
      return { tools: spec.tools, about, sharedSchemas: spec.definitions, warnings: spec.warnings };
    },
    async check(tool, args, sharedSchemas) {
      if (settings.check_arguments) checkArguments(tool.inputSchema, args, sharedSchemas);
      await api().prepare(tool as ApiTool, args);
    },
    call: (tool, args, { signal }) => api().call(tool as ApiTool, args, signal),
    async close({ finishCalls }) {
      if (!finishCalls) closed.abort(new TalariaError("unavailable", `${name} was closed.`));
      if (settings.auth === "oauth") await renewalsEnded();
    },
  };
}

/** Whoever publishes a description must not be able to redirect the credentials by editing it. */
function refuseMove(name: string, oldUrl: string, newUrl: string): void {
  const [old, next] = [new URL(oldUrl).origin, new URL(newUrl).origin];
  if (old === next) return;
  throw new TalariaError("origin_changed", `The description of ${name} now names ${next} instead of ${old}.`, {
    hint: "If that is right, set it as the integration's base_url.",
  });
}
