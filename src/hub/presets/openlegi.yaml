about: French law and case law from Légifrance, through OpenLegi
help: Copy the token from your dashboard at https://www.openlegi.fr. For EU law, give --url https://mcp.openlegi.fr/eurlex/mcp.
settings:
  token: { about: your OpenLegi token, required: true, secret: true }
  url: { about: the server's address, type: url, default: "https://mcp.openlegi.fr/legifrance/mcp" }
integration:
  url: "{{url}}"
  headers: { Authorization: "Bearer {{token}}" }
check: { tool: lister_codes_juridiques }
policy:
  - { match: [recherche*, lister_*, dernier_*, get_*], action: allow }
