// Calls the tools of one API. Nothing here reads a spec: each tool carries what its request needs.
import type { CallToolResult } from "../../../mcp/service.ts";
import type { JsonObject } from "../../../runtime/json.ts";
import type { Secrets } from "../../../runtime/secrets.ts";
import { graphQlRequest, graphQlResult } from "../graphql/request.ts";
import { openApiRequest } from "../openapi/request.ts";
import { ApiClient } from "./client.ts";
import { decodeBody, failure, httpFailure, success } from "./result.ts";
import type { ApiSettings } from "./settings.ts";
import type { ApiRequest, ApiTool, Authorize } from "./spec.ts";

type Callable = Pick<ApiTool, "request">;

export interface Api {
  /** The request without its credentials. Throws `invalid_tool_arguments`, so it can run before a person is asked. */
  prepare(tool: Callable, args: JsonObject): Promise<ApiRequest>;
  /** An error status is a result with `isError`. Getting no whole answer throws a `TalariaError`. */
  call(tool: Callable, args: JsonObject, signal?: AbortSignal): Promise<CallToolResult>;
}

export interface ApiOptions {
  /** From the import. */
  baseUrl: string;
  authorize?: Authorize;
  secrets: Secrets;
}

export function connectApi(settings: ApiSettings, { baseUrl, authorize, secrets }: ApiOptions): Api {
  const base = settings.base_url ?? ("graphql" in settings ? settings.graphql : baseUrl);
  const client = new ApiClient(settings, base, authorize);
  const mask = (text: string): string => secrets.mask(text);

  async function prepare({ request }: Callable, args: JsonObject): Promise<ApiRequest> {
    return "field" in request ? await graphQlRequest(request, args, base) : openApiRequest(request, args, base);
  }

  async function call(tool: Callable, args: JsonObject, signal?: AbortSignal): Promise<CallToolResult> {
    const response = await client.send(await prepare(tool, args), signal);
    const { status, headers, url } = response;
    if ("field" in tool.request) return graphQlResult(response, mask);
    if ((status === 401 || status === 403) && !client.sendsCredentialsTo(url)) {
      const message = `${url.origin} is not the integration's origin, so it was sent no credentials. To send them, add it to credential_origins.`;
      return failure(response, "connection_rejected", message, undefined);
    }
    if (status >= 400) return httpFailure(response, "upstream_http_error", mask);
    if (status < 300 || !headers.location) return success(response, decodeBody(response));
    // A redirect to another origin is never followed. After a read it is usually a download link, and so the answer.
    if (tool.request.method === "GET" || status === 303) return success(response, { location: headers.location });
    const message = "The API redirected the request to another origin, which was not followed. Check its base_url.";
    return failure(response, "upstream_http_error", message, { location: headers.location });
  }

  return { prepare, call };
}
