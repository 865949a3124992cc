about: Public transport departures and journeys, from a GTFS feed
help: Find your network's feed at https://mobilitydatabase.org, or for France at https://transport.data.gouv.fr.
server: gtfs
settings:
  feed: { about: "the GTFS zip: a file or a URL", type: location, secret: true, required: true }
  realtime: { about: the URL of its GTFS-Realtime trip updates, type: location, secret: true, ask: true }
  alerts: { about: "the URL of its alerts, if they come apart", type: location, secret: true }
  header: { about: "a header with a key, as 'Name: value'", secret: true }
  refresh: { about: seconds before the feed's URL is fetched again }
check: { tool: service_status }
