// A made-up transit network and timetable.
import { feedZip } from "../../../test/fakes/gtfs.ts";
import { calendar, lesson } from "../../../test/support/calendars.ts";

export const ZONE = "Europe/Paris";

export function feed() {
  return feedZip({
    zone: ZONE,
    stops: {
      home: ["Rue des Lilas", 50.6, 3.0],
      market: ["Place du Marché", 50.63, 3.05],
      campus: ["Campus", 50.66, 3.1],
    },
    trips: [
      { id: "a", route: "12", calls: "home 06:02, market 06:16", every: 12, until: "22:00" },
      { id: "b", route: "4", calls: "market 06:01, campus 06:17", every: 10, until: "22:00" },
    ],
  });
}

/** A week of classes, which starts this many days from today. */
export function timetable(daysAhead) {
  const today = new Date().toLocaleDateString("sv", { timeZone: ZONE });
  const day = new Date(Date.parse(today) + daysAhead * 86_400_000).toISOString().slice(0, 10).replaceAll("-", "");
  const daily = "RRULE:FREQ=DAILY;COUNT=7";
  return calendar(
    lesson("Welcome", "20200901T0900"),
    lesson("Networks", `${day}T1030`, "LOCATION:room A12", daily),
    lesson("Signal processing", `${day}T0815`, "LOCATION:room B204", daily),
  );
}
