about: Code search over public GitHub repositories, from grep.app
settings:
  url: { about: the server's address, type: url, default: "https://mcp.grep.app" }
integration:
  url: "{{url}}"
check: { tool: searchGitHub, arguments: { query: "useState(" } }
policy:
  - { match: searchGitHub, action: allow }
