about: A timetable from Naurio, or from any iCalendar file or URL
help: Copy the address that your timetable offers for subscribing from a calendar app. In Naurio it is at /planning?ical=true.
server: timetable
settings:
  ics: { about: "the calendar: a file, or an https or webcal URL", type: location, required: true, secret: true }
  zone: { about: "its time zone, such as Europe/Paris, if not config.yaml's or this machine's", ask: true }
  refresh: { about: seconds before a URL is fetched again }
  ignore: { about: comma-separated words that mark an event as no class }
check: { tool: first_class }
