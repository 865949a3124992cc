/** `${NAME}` or `${env:NAME}`. */
export const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)\}/g;

/** Filled in by the MCP client, not from the environment. */
export const MCP_VARIABLES = new Set(["userHome", "workspaceFolder", "workspaceFolderBasename", "pathSeparator"]);

/** The variable that holds a setting of one of our own servers. */
export function variableOf(name: string, setting: string): string {
  return `TALARIA_${name}_${setting}`.toUpperCase();
}
