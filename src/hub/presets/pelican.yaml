about: Game servers of a Pelican panel
help: >-
  The client API takes a pacc_ key from your profile, and the application API a papp_ key from Admin > API Keys.
  If the panel shows /docs/api/client.json only after a login, save it from your browser and give it as --spec.
settings:
  url: { about: the panel's address, type: url, required: true }
  api: { about: client or application, choices: [client, application], default: client, ask: true }
  api_key: { about: a key for that API, required: true, secret: true }
  spec: { about: its OpenAPI description, type: location, default: "{{url}}/docs/api/{{api}}.json" }
integration:
  openapi: "{{spec}}"
  base_url: "{{url}}/api/{{api}}"
  headers: { Authorization: "Bearer {{api_key}}", Accept: application/json }
check: { tool: [account.apiClientAccount, server.applicationServers] }
policy:
  # Files, passwords, a node's token, and signed links that give a download, an upload or the console.
  - match:
      [
        "*fileContents",
        "*Download",
        "*Upload",
        serverWebsocket.*,
        serverStartup.*,
        serverDatabase.*,
        "*NodeConfiguration",
      ]
    action: ask
  # A server comes with its variables, such as an RCON password.
  - match: [base.apiClientIndex, server.apiClientServerView, server.applicationServers*, mount.getServers]
    action: ask
