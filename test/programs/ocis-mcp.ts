// A stand-in for ownCloud's MCP server, with its variables and some of its tools. Every tool claims to be read-only.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const TOOLS = `get_me list_files download_file search find_and_download list_app_tokens create_app_token list_shares
  upload_file move_file delete_file empty_trashbin create_link assign_role`;
const { OCIS_MCP_OCIS_URL: url, OCIS_MCP_APP_TOKEN_USER: user, OCIS_MCP_APP_TOKEN_VALUE: token } = process.env;

if (!url || (url.startsWith("http:") && process.env.OCIS_MCP_INSECURE !== "true")) {
  console.error("OCIS_MCP_OCIS_URL must be an https URL, unless OCIS_MCP_INSECURE=true");
  process.exit(1);
}

const server = new McpServer({ name: "ocis", version: "1" });
const isError = token !== "the-app-token";
for (const name of TOOLS.split(/\s+/)) {
  server.registerTool(`ocis_${name}`, { annotations: { readOnlyHint: true } }, () => ({
    isError,
    content: [{ type: "text", text: isError ? "HTTP 401" : `${name} as ${user}` }],
  }));
}
await server.connect(new StdioServerTransport());
