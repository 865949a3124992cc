about: Weather forecasts from Open-Meteo
help: Non-commercial use needs no key. Paid plans are at https://open-meteo.com/en/pricing.
server: weather
settings:
  api_key: { about: the key of a paid plan, secret: true }
  api_url: { about: another address for forecasts, type: url }
  geocoding_url: { about: another address for place names, type: url }
check: { tool: find_place, arguments: { name: Paris } }
