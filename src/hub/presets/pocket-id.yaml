about: Users, groups and OIDC clients of a Pocket ID server
help: Create a key under Settings > API Keys, as an administrator.
settings:
  url: { about: the server's address, type: url, required: true }
  api_key: { about: an API key, required: true, secret: true }
  spec: { about: its Swagger description, type: location, default: "https://pocket-id.org/swagger.yaml" }
integration:
  openapi: "{{spec}}"
  base_url: "{{url}}"
  headers: { X-API-KEY: "{{api_key}}" }
check: { tool: users.getUsers }
policy:
  # The SMTP and LDAP passwords, SCIM tokens, and tokens that let anyone sign up.
  - { match: ["*ConfigurationAll", "*Scim*", "*SignupTokens*", "*Secret*"], action: ask }
