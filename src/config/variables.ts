/** `${NAME}` or `${env:NAME}`. */
export const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)\}/g;

/** Filled in by the MCP client, not from the environment. */
export const MCP_VARIABLES = new Set(["userHome", "workspaceFolder", "workspaceFolderBasename", "pathSeparator"]);
