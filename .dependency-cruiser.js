// The import rules of docs/architecture.md. Each part may import itself, the parts listed for it, and any foundation.
const below = {
  hermes: ["cron", "gateway", "agent", "model", "mcp"],
  channels: ["gateway", "agent", "model", "mcp"],
  cron: ["gateway", "agent", "model", "mcp"],
  gateway: ["agent", "model", "mcp"],
  agent: ["model", "mcp"],
  hub: ["mcp"],
  servers: ["mcp"],
  model: [],
  mcp: [],
};
const parts = ["cli", ...Object.keys(below)];
const folders = (names) => `^src/(${names.join("|")})/`;

export default {
  forbidden: [
    ...Object.entries(below).map(([part, allowed]) => ({
      name: `${part}-imports-downwards`,
      severity: "error",
      from: { path: folders([part]) },
      to: { path: folders(parts.filter((other) => other !== part && !allowed.includes(other))) },
    })),
    {
      name: "foundations-import-no-part",
      severity: "error",
      from: { path: "^src/", pathNot: folders(parts) },
      to: { path: folders(parts) },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: { tsPreCompilationDeps: true, includeOnly: "^src/" },
};
