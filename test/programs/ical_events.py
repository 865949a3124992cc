"""Prints as JSON what recurring-ical-events finds in a calendar. Arguments: FILE FROM TO."""

import json
import sys
from datetime import datetime, timezone
from pathlib import Path

import icalendar
import recurring_ical_events


def written(time):
    if isinstance(time, datetime) and time.tzinfo:
        return time.astimezone(timezone.utc).isoformat()
    return time.isoformat()


path, start, end = sys.argv[1:]
calendar = icalendar.Calendar.from_ical(Path(path).read_bytes())
found = recurring_ical_events.of(calendar).between(datetime.fromisoformat(start), datetime.fromisoformat(end))
events = [
    {
        "start": written(event["DTSTART"].dt),
        "end": written(event["DTEND"].dt),
        "title": str(event.get("SUMMARY", "")).strip(),
        "location": str(event.get("LOCATION", "")).strip(),
    }
    for event in found
]
print(json.dumps(events))
