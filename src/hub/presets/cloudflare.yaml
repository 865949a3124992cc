about: The whole Cloudflare API, through Cloudflare's MCP server
help: Create an API token at https://dash.cloudflare.com/profile/api-tokens. Without one, you log in with a browser.
settings:
  token: { about: an API token, secret: true, ask: true, otherwise: { auth: oauth } }
  url: { about: the server's address, type: url, default: "https://mcp.cloudflare.com/mcp" }
integration:
  url: "{{url}}"
  headers: { Authorization: "Bearer {{token}}" }
check: { tool: search, arguments: { code: "async () => 1" } }
policy:
  - { match: search, action: allow }
  # It runs a script, which can do whatever the token can.
  - { match: execute, action: ask }
