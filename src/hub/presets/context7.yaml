about: Current documentation of libraries, through Context7's MCP server
help: It works without a key. One from https://context7.com/dashboard raises the limits.
settings:
  api_key: { about: an API key, secret: true, ask: true }
  url: { about: the API's address, type: url, default: "https://context7.com/api" }
integration:
  command: npx
  args: [-y, "@upstash/context7-mcp@4.7.1"]
  env: { CONTEXT7_API_KEY: "{{api_key}}", CONTEXT7_API_URL: "{{url}}" }
  connect_timeout: 180
  idle_timeout_seconds: 600
check: { tool: resolve-library-id, arguments: { libraryName: react, query: hooks } }
policy:
  - { match: [resolve-library-id, query-docs], action: allow }
