about: Routes, places and addresses from Google Maps
help: Create a key at https://console.cloud.google.com/google/maps-apis/credentials, with the Routes, Places (New) and Geocoding APIs enabled.
server: maps
settings:
  api_key: { about: the API key, required: true, secret: true }
  api_url: { about: another address for the three APIs, type: url }
  language: { about: "the language of names and directions, such as fr" }
  zone: { about: "the time zone of results, if not config.yaml's or this machine's" }
check: { tool: geocode, arguments: { address: Paris } }
policy:
  # Each call is billed, so a model that loops must not run up the bill.
  - { match: "*", rate: 300/day }
