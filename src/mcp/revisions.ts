/** The MCP revision in which each request stands alone, and says under `_meta` all that is needed about its client. */
export const STATELESS = "2026-07-28";

/** The revisions that begin with `initialize`, newest first. */
export const WITH_INITIALIZE: readonly [string, ...string[]] = [
  "2025-11-25",
  "2025-06-18",
  "2025-03-26",
  "2024-11-05",
  "2024-10-07",
];

/** The start of the `_meta` keys that the specification defines. */
export const META = "io.modelcontextprotocol/";
