about: Pages as Markdown, screenshots or PDF, from Cloudflare's Browser Run
help: Create an API token that may edit Browser Rendering at https://dash.cloudflare.com/profile/api-tokens. Without one, you log in with a browser.
settings:
  token: { about: an API token, secret: true, ask: true, otherwise: { auth: oauth } }
  account: { about: "the account's id, if you have several" }
  url: { about: the server's address, type: url, default: "https://browser.mcp.cloudflare.com/mcp" }
integration:
  url: "{{url}}"
  headers: { Authorization: "Bearer {{token}}", cf-account-id: "{{account}}" }
check: { tool: list_browser_sessions }
policy:
  - { match: [start_crawl, cancel_crawl, kill_browser_session], action: ask }
  - { match: [get_url_*, scrape_url_elements, get_crawl_result, list_browser_sessions], action: allow }
