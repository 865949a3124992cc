about: Files, spaces, shares and users of ownCloud Infinite Scale, through ownCloud's MCP server
help: >-
  Install ocis-mcp-server from https://github.com/owncloud/ocis-mcp-server.
  An app token comes from `ocis auth-app create --user-name=NAME`, and needs PROXY_ENABLE_APP_AUTH=true on the server.
settings:
  url: { about: the oCIS address, type: url, required: true }
  username: { about: the token's user, required: true }
  token: { about: an app token, required: true, secret: true }
  program: { about: the server's program, default: ocis-mcp-server }
  insecure: { about: true allows an address without TLS, choices: ["true", "false"] }
integration:
  command: "{{program}}"
  env:
    OCIS_MCP_OCIS_URL: "{{url}}"
    OCIS_MCP_APP_TOKEN_USER: "{{username}}"
    OCIS_MCP_APP_TOKEN_VALUE: "{{token}}"
    OCIS_MCP_INSECURE: "{{insecure}}"
check: { tool: ocis_get_me }
policy:
  # Tokens, and public links, which open a file to whoever holds them.
  - match:
      ["*app_token*", ocis_list_shares, ocis_list_shared_by_me, ocis_list_space_permissions, ocis_get_space_overview]
    action: ask
  - {
      match: [ocis_list_*, ocis_get_*, ocis_search*, ocis_*download*, ocis_ocm_list_*, ocis_health_check],
      action: allow,
    }
  - { match: ocis_*, action: ask }
