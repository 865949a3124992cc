"""Prints as JSON what recurring-ical-events finds in a calendar. Arguments: FILE FROM TO."""

import json
import sys
from datetime import datetime, timezone

import icalendar
import recurring_ical_events


def written(time):
    if isinstance(time, datetime) and time.tzinfo:
        return time.astimezone(timezone.utc).isoformat()
    return time.isoformat()


def events(path, start, end):
    with open(path, "rb") as file:
        calendar = icalendar.Calendar.from_ical(file.read())
    found = recurring_ical_events.of(calendar).between(datetime.fromisoformat(start), datetime.fromisoformat(end))
    return [
        {
            "start": written(event["DTSTART"].dt),
            "end": written(event["DTEND"].dt),
            "title": str(event.get("SUMMARY", "")).strip(),
            "location": str(event.get("LOCATION", "")).strip(),
        }
        for event in found
    ]


try:
    print(json.dumps({"events": events(*sys.argv[1:])}))
except Exception as error:
    print(json.dumps({"error": repr(error)}))
