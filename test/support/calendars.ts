// Made-up iCalendar text.

export function calendar(...parts) {
  return ["BEGIN:VCALENDAR", "VERSION:2.0", ...parts, "END:VCALENDAR", ""].join("\n");
}

/** Its title is also its UID, unless a line gives one. */
export function event(title, ...lines) {
  const uid = lines.some((line) => line.startsWith("UID")) ? [] : [`UID:${title}`];
  return ["BEGIN:VEVENT", `SUMMARY:${title}`, ...uid, ...lines, "END:VEVENT"].join("\n");
}

/** An hour in Paris from `start`, as `20270301T0800`. */
export function lesson(title, start, ...lines) {
  return event(title, `DTSTART;TZID=Europe/Paris:${start}00`, "DURATION:PT1H", ...lines);
}
