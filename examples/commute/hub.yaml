# The variables come from the home's .env. `talaria hub presets NAME` lists each preset's other settings.
integrations:
  timetable: { preset: naurio, settings: { ics: "${TIMETABLE_ICS}", zone: "${TIMETABLE_ZONE}" } }
  transit: { preset: gtfs, settings: { feed: "${GTFS_FEED}" } }
  weather: { preset: open-meteo }
