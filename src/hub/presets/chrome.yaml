about: A running Chrome with your logins, through Google's chrome-devtools-mcp
help: >-
  Start Chrome with --remote-debugging-port=9222 and a --user-data-dir of its own.
  Give an IP address or localhost: Chrome refuses other host names.
settings:
  url: { about: "Chrome's debugging address, such as http://127.0.0.1:9222", type: url, required: true }
integration:
  command: npx
  args:
    [
      -y,
      chrome-devtools-mcp@1.17.0,
      "--browser-url={{url}}",
      --no-usage-statistics,
      --no-performance-crux,
      --redact-network-headers,
    ]
  env: { CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1" }
  connect_timeout: 180
check: { tool: list_pages }
policy:
  - { match: take_*, when: { filePath: "*" }, action: ask }
  - { match: [take_snapshot, take_screenshot, list_pages, select_page, wait_for], action: allow }
  # Addresses and memory hold session tokens. All else acts as whoever is logged in, opening a page included.
  - { match: ["*network_request*", "*heapsnapshot*", new_page, navigate_page, evaluate_script], action: ask }
