about: France's open data catalogue, data.gouv.fr
settings:
  url: { about: the server's address, type: url, default: "https://mcp.data.gouv.fr/mcp" }
integration:
  url: "{{url}}"
check: { tool: search_datasets, arguments: { query: transport, page_size: 1 } }
policy:
  - { match: [search_*, get_*, list_*, query_*], action: allow }
