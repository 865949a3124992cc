about: Repositories, issues and pull requests, through GitHub's MCP server
help: Create a token at https://github.com/settings/personal-access-tokens, for only the repositories that the agent needs.
settings:
  token: { about: a personal access token, required: true, secret: true }
  toolsets: { about: "toolsets with commas, such as repos,issues,actions" }
  readonly: { about: true leaves out every tool that writes, choices: ["true", "false"] }
  url: { about: the server's address, type: url, default: "https://api.githubcopilot.com/mcp/" }
integration:
  url: "{{url}}"
  headers: { Authorization: "Bearer {{token}}", X-MCP-Toolsets: "{{toolsets}}", X-MCP-Readonly: "{{readonly}}" }
check: { tool: get_me }
policy:
  # An alert quotes the secret that leaked.
  - { match: "*secret_scanning*", action: ask }
  - { match: [delete_*, merge_*, push_*, create_*, update_*, "*_write", "*_trigger"], action: ask }
