about: Web search, scraping and crawling, through Firecrawl's MCP server
help: Create a key at https://www.firecrawl.dev/app/api-keys.
settings:
  api_key: { about: an API key, required: true, secret: true }
  url: { about: the API's address, type: url, default: "https://api.firecrawl.dev" }
integration:
  command: npx
  args: [-y, firecrawl-mcp@3.26.0]
  env: { FIRECRAWL_API_KEY: "{{api_key}}", FIRECRAWL_API_URL: "{{url}}" }
  connect_timeout: 180
  idle_timeout_seconds: 600
check: { tool: firecrawl_credit_usage }
policy:
  # A scrape that clicks and types, uses a saved login, or buys from a data provider.
  - { match: firecrawl_scrape, when: { actions: "*" }, action: ask }
  - { match: firecrawl_scrape, when: { profile: "*" }, action: ask }
  - { match: firecrawl_scrape, when: { alexandria: "*" }, action: ask }
  - { match: firecrawl_search, when: { scrapeOptions.actions: "*" }, action: ask }
  - { match: firecrawl_search, when: { scrapeOptions.profile: "*" }, action: ask }
  - { match: firecrawl_scrape, action: allow }
  # These spend many credits, and parse uploads any file of this machine.
  - { match: [firecrawl_crawl, firecrawl_extract, firecrawl_agent, firecrawl_interact, firecrawl_parse], action: ask }
