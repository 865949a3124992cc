// Turns an API's description into what the hub stores. The importers and their libraries load only here.
import { ApiClient } from "./client.ts";
import { invalidSpec } from "./document.ts";
import type { ApiSettings } from "./settings.ts";
import { isWebAddress, type ApiSpec, type Authorize } from "./spec.ts";

export interface ImportOptions {
  /** Where a relative path starts. */
  folder: string;
  /** Used only if the settings themselves give the API's address: by `base_url`, or as a GraphQL endpoint. */
  authorize?: Authorize;
  signal?: AbortSignal;
}

export async function importApi(settings: ApiSettings, { folder, authorize, signal }: ImportOptions): Promise<ApiSpec> {
  if ("openapi" in settings) {
    const { importOpenApi } = await import("../openapi/import.ts");
    // A spec is often published far from its API, so its own origin is not trusted with the credentials.
    return await importOpenApi(settings, {
      client: new ApiClient(settings, settings.base_url, authorize),
      folder,
      signal,
    });
  }
  const endpoint = settings.base_url ?? settings.graphql;
  if (!isWebAddress(endpoint)) {
    throw invalidSpec(
      endpoint,
      "does not say where the API is.",
      "Give its GraphQL endpoint as base_url (--base-url).",
    );
  }
  const { importGraphQl } = await import("../graphql/import.ts");
  return await importGraphQl(settings, endpoint, {
    client: new ApiClient(settings, endpoint, authorize),
    folder,
    signal,
  });
}
