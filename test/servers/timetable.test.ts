import { rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serveJson } from "../fakes/json-service.ts";
import { calendar, event, lesson } from "../support/calendars.ts";
import { startServer } from "../support/servers.ts";
import { makeFolder, writeFiles } from "../support/talaria.ts";

const MARCH = { from: "2027-03-01", to: "2027-03-31" };

async function startTimetable(content, settings) {
  const home = makeFolder({ "week.ics": content });
  const server = await startServer("timetable", { ics: "week.ics", zone: "Europe/Paris", ...settings }, { home });
  return Object.assign(server, {
    rewrite: (changed) => writeFiles(home, { "week.ics": changed }),
    starts: async (range) => (await server.call("events", range)).events.map(({ start, title }) => `${start} ${title}`),
  });
}

test("repeats a class on the wall clock, with its exceptions, moves and cancellations", async () => {
  const instead = (day) => ["UID:Maths", `RECURRENCE-ID:202703${day}T070000Z`];
  const timetable = await startTimetable(
    calendar(
      lesson("Maths moved", "20270316T1000", ...instead("15")),
      lesson(
        "Maths",
        "20270301T0800",
        "RRULE:FREQ=WEEKLY;UNTIL=20270329T060000Z",
        "EXDATE:20270308T070000Z",
        "RDATE:20270304T130000Z",
        "SEQUENCE:1",
      ),
      lesson("Maths", "20270302T0800", "SEQUENCE:0"),
      lesson("Maths", "20270322T0800", ...instead("22"), "STATUS:CANCELLED"),
      lesson("Orphan", "20270310T0900", "RECURRENCE-ID:20270309T080000Z"),
      event("Trip", "DTSTART;VALUE=DATE:20270227", "DTEND;VALUE=DATE:20270302"),
      event("Fair", "DTSTART;VALUE=DATE:20270228"),
    ),
  );
  expect(await timetable.starts({ from: "2027-03-01", to: "2027-12-31" })).toEqual([
    "2027-02-27 Trip",
    "2027-03-01T08:00:00+01:00 Maths",
    "2027-03-04T14:00:00+01:00 Maths",
    "2027-03-10T09:00:00+01:00 Orphan",
    "2027-03-16T10:00:00+01:00 Maths moved",
    "2027-03-29T08:00:00+02:00 Maths",
  ]);
  expect(await timetable.starts({ from: "2027-03-29T06:59:00Z" })).toHaveLength(1);
  expect(await timetable.starts({ from: "2027-03-29T07:00:00Z" })).toEqual([]);
  expect(await timetable.call("events", { ...MARCH, query: "MATHS", limit: 3 })).toMatchObject({
    total: 4,
    next_offset: 3,
  });

  const later = ["UID:Lab", "RECURRENCE-ID;RANGE=THISANDFUTURE;TZID=Europe/Paris:20270322T080000"];
  timetable.rewrite(
    calendar(
      lesson("Lab", "20270315T0800", "RRULE:FREQ=WEEKLY;COUNT=3"),
      lesson("Late lab", "20270324T0900", ...later),
    ),
  );
  expect(await timetable.starts({ from: "2027-03-31" })).toEqual(["2027-03-31T09:00:00+02:00 Late lab"]);
  expect(await timetable.starts(MARCH)).toHaveLength(3);
});

test("knows a zone by its IANA name, Windows name, Outlook label or definition, and guesses no other", async () => {
  const observance = (kind, from, to, month) =>
    `BEGIN:${kind}\nDTSTART:16010101T020000\nTZOFFSETFROM:${from}\nTZOFFSETTO:${to}\nRRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=${month}\nEND:${kind}`;
  const zones = {
    "/mozilla.org/20050126_1/America/New_York": "16:00",
    "Tokyo Standard Time": "03:00",
    '"(UTC-05:00) Eastern Time (US & Canada)"': "16:00",
    "(UTC+01:00) Brussels, Copenhagen, Madrid, Paris": "10:00",
    Campus: "07:30",
  };
  const timetable = await startTimetable(
    calendar(
      `BEGIN:VTIMEZONE\nTZID:Campus\n${observance("STANDARD", "+0430", "+0330", 10)}\n${observance("DAYLIGHT", "+0330", "+0430", 5)}\nEND:VTIMEZONE`,
      ...[...Object.keys(zones), "Nowhere"].map((zone, day) =>
        event(`${day}`, `DTSTART;TZID=${zone}:2027060${day + 1}T120000`),
      ),
      event("Winter", "DTSTART;TZID=Campus:20280201T120000"),
    ),
    { zone: "UTC" },
  );
  const { events, problems } = await timetable.call("events", { from: "2027-06-01", to: "2028-06-01" });
  expect(events.map(({ start }) => start.slice(11, 16))).toEqual([...Object.values(zones), "08:30"]);
  expect(problems).toEqual(['"5" is left out: its time zone "Nowhere" is neither known nor defined.']);
});

test("finds the first class and the free time, and says when the calendar does not reach a day", async () => {
  const timetable = await startTimetable(
    calendar(
      lesson("Physics", "20270301T1030", "LOCATION:B12"),
      lesson("Maths", "20270301T1000", "LOCATION:A1\\, east"),
      lesson("Night shift", "20270228T2330"),
      lesson("Étude libre", "20270301T0800"),
      lesson("Open door", "20270301T1400", "TRANSP:TRANSPARENT"),
      event("Holiday", "DTSTART;VALUE=DATE:20270302"),
    ),
    { ignore: "etude, notice" },
  );
  expect(await timetable.call("first_class", { day: "2027-03-01" })).toEqual({
    day: "2027-03-01",
    event: {
      start: "2027-03-01T10:00:00+01:00",
      end: "2027-03-01T11:00:00+01:00",
      title: "Maths",
      location: "A1, east",
    },
  });
  expect(await timetable.call("first_class", { day: "2027-03-02" })).toMatchObject({
    event: null,
    all_day: [{ start: "2027-03-02", end: "2027-03-03", title: "Holiday" }],
  });
  expect((await timetable.call("first_class", { day: "2027-09-01" })).note).toContain("from 2027-02-28 to 2027-03-02");
  const { slots } = await timetable.call("free_slots", { from: "2027-03-01", to: "2027-03-02" });
  expect(slots.map(({ start, minutes }) => `${start.slice(8, 16)} ${minutes}`)).toEqual([
    "01T08:00 120",
    "01T11:30 390",
    "02T08:00 600",
  ]);
  expect((await timetable.failure("events", { from: "2027-02-30" })).message).toContain("not a time");
  expect((await timetable.failure("events", { form: "2027-03-01" })).message).toContain("no argument form");
});

test("a class that only its title cancels is not the first, and takes up no time", async () => {
  const off = ["Cours annulé : SVT", "Canceled: Maths", "[ANNULÉ] Droit", "Annulation : Anglais"];
  const timetable = await startTimetable(
    calendar(...off.map((title) => lesson(title, "20270301T0800")), lesson("Annulation des contrats", "20270301T1000")),
  );
  const { event: first, cancelled } = await timetable.call("first_class", { day: "2027-03-01" });
  expect(first.start).toBe("2027-03-01T10:00:00+01:00");
  expect(cancelled.map(({ title }) => title)).toEqual(off);
  expect((await timetable.call("free_slots", { from: "2027-03-01" })).slots[0].minutes).toBe(120);
});

test("a time with no zone is on the owner's clocks, whatever the machine's and an invitation's are", async () => {
  const abroad = "BEGIN:VTIMEZONE\nTZID:America/New_York\nEND:VTIMEZONE";
  const maths = event("Maths", "DTSTART:20270301T080000");
  const home = makeFolder({ "week.ics": calendar(maths), "config.yaml": "timezone: Europe/Paris" });
  const byConfig = await startServer("timetable", { ics: "week.ics" }, { home });
  for (const server of [byConfig, await startTimetable(calendar(abroad, maths))])
    expect((await server.call("first_class", { day: "2027-03-01" })).event.start).toBe("2027-03-01T08:00:00+01:00");
});

test("tells what changed since the last look, across a restart and whatever happens to UIDs", async () => {
  const week = (...lines) => lesson("Maths", "20270301T0800", "RRULE:FREQ=WEEKLY;COUNT=3", ...lines);
  const first = await startTimetable(
    calendar(week(), lesson("Art", "20270302T0900", "UID:1", "LOCATION:A1"), lesson("Gym", "20270303T0900", "UID:2")),
  );
  const look = await first.call("changes", { from: "2027-03-01" });
  expect(look).toMatchObject({ first_look: true, added: [] });
  await first.client.close();

  first.rewrite(
    calendar(
      week("EXDATE;VALUE=DATE:20270308"),
      lesson("Maths", "20270316T0800", "RECURRENCE-ID:20270315T070000Z"),
      lesson("Art", "20270302T0900", "UID:3", "LOCATION:B2"),
      lesson("Gym", "20270303T0900", "UID:4", "DESCRIPTION:Exported today"),
      lesson("Exam", "20270320T0900"),
    ),
  );
  const second = await startServer("timetable", { ics: "week.ics", zone: "Europe/Paris" }, { home: first.home });
  const expected = {
    added: [{ title: "Exam" }],
    removed: [{ start: "2027-03-08T08:00:00+01:00" }],
    changed: [
      { start: "2027-03-16T08:00:00+01:00", was: { start: "2027-03-15T08:00:00+01:00" } },
      { location: "B2", was: { location: "A1" } },
    ],
  };
  expect(await second.call("changes", { from: "2027-03-01" })).toMatchObject(expected);
  expect(await second.call("changes", { from: "2027-03-01" })).toMatchObject({ added: [], removed: [], changed: [] });
  expect(await second.call("changes", { from: "2027-03-01", since: look.version })).toMatchObject(expected);
});

test("reads a calendar the same however it was saved", async () => {
  const text = calendar(lesson("Théorie", "20270301T0800", "RRULE:FREQ=WEEKLY;COUNT=2"));
  const bytes = Buffer.from(text);
  const middle = bytes.indexOf("é") + 1;
  const variants = {
    "a BOM and CRLF": `\uFEFF${text.replaceAll("\n", "\r\n")}`,
    "CR alone": text.replaceAll("\n", "\r"),
    "blank lines and final spaces": `\n${text.replaceAll("\n", " \n\n")}`,
    "UTF-16": Buffer.from(`\uFEFF${text.replace("Thé", "Th\r\n\té")}`, "utf16le"),
    "Windows-1252": Buffer.from(text, "latin1"),
    "a fold inside a character": Buffer.concat([
      bytes.subarray(0, middle),
      Buffer.from("\r\n "),
      bytes.subarray(middle),
    ]),
    "lower case": text.replace(/[A-Z]{3,}/g, (word) => word.toLowerCase()),
    "two calendars": calendar() + text,
  };
  const timetable = await startTimetable(text);
  const expected = await timetable.call("events", MARCH);
  expect(expected.events).toMatchObject([{ title: "Théorie" }, { title: "Théorie" }]);
  for (const [name, variant] of Object.entries(variants)) {
    timetable.rewrite(variant);
    expect(await timetable.call("events", MARCH), name).toEqual(expected);
  }
});

test("refuses a broken or oversized file with its cause, and keeps the last good one", async () => {
  const good = calendar(lesson("Maths", "20270301T0800"));
  const timetable = await startTimetable("");
  expect(await timetable.failure("events")).toMatchObject({
    code: "bad_calendar",
    message: expect.stringContaining("empty"),
  });
  timetable.rewrite(good);
  const { events } = await timetable.call("events", MARCH);
  const path = join(timetable.home, "week.ics");
  const faults = {
    "cut short": () => timetable.rewrite(good.slice(0, -30)),
    "web page": () => timetable.rewrite("<html>Log in</html>"),
    "not valid iCalendar": () => timetable.rewrite(calendar("BEGIN:VEVENT", "SUMMARY:Open")),
    "not a date": () => timetable.rewrite(good.replace("20270301", "20270231")),
    "larger than 20 MiB": () => truncateSync(path, 21 * 1024 * 1024),
    "no file": () => rmSync(path),
  };
  for (const [cause, damage] of Object.entries(faults)) {
    damage();
    expect(await timetable.call("events", MARCH)).toMatchObject({
      events,
      stale: { reason: expect.stringContaining(cause) },
    });
  }
  timetable.rewrite(good);
  expect(await timetable.call("events", MARCH)).toEqual({ events });
});

test("serves a URL's last good copy, marked, while it is down and after a restart, and never shows the URL", async () => {
  const text = calendar(lesson("Maths", "20270301T0800"));
  const store = await serveJson(({ headers }) =>
    headers["if-none-match"] === '"1"' ? [304] : [200, text, { etag: '"1"' }],
  );
  const school = await serveJson(() => [302, "", { location: `${store.url}/week.ics` }]);
  onTestFinished(() => Promise.all([store.close(), school.close()]));
  const settings = { ics: `${school.url}/calendar/private-token?key=private-key`, refresh: 0 };

  const first = await startServer("timetable", settings);
  const fresh = await first.call("events", MARCH);
  expect(fresh).toEqual({ events: [expect.objectContaining({ title: "Maths" })] });
  school.failNext(500, "Upstream failure");
  expect(await first.call("events", MARCH)).toMatchObject({
    ...fresh,
    stale: { reason: expect.stringContaining("500") },
  });
  expect(await first.call("events", MARCH)).toEqual(fresh);

  const patient = await startServer("timetable", { ics: settings.ics });
  const asked = school.requests.length;
  await Promise.all([patient.call("events"), patient.call("first_class")]);
  await patient.call("events");
  expect(school.requests).toHaveLength(asked + 1);

  await school.close();
  const second = await startServer("timetable", settings, { home: first.home });
  const stale = await second.call("events", MARCH);
  expect(stale).toMatchObject({
    ...fresh,
    stale: { as_of: expect.any(String), reason: expect.stringContaining("ECONNREFUSED") },
  });
  expect(JSON.stringify(stale) + first.stderr + second.stderr).not.toContain("private");
});

test("no rule can hang it, and the other events are still given", async () => {
  const all = (count) => Array.from({ length: count }, (_, index) => index).join();
  const rules = {
    never: "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
    "never, counted": "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30;COUNT=2",
    "each second": "FREQ=SECONDLY",
    "all of a year": `FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=${all(24)};BYMINUTE=${all(60)};BYSECOND=${all(60)}`,
    "standing still": "FREQ=DAILY;INTERVAL=0",
  };
  const events = Object.entries(rules).map(([title, rule]) => lesson(title, "19700101T0800", `RRULE:${rule}`));
  const timetable = await startTimetable(calendar(...events, lesson("Daily", "16010101T0800", "RRULE:FREQ=DAILY")));
  const { events: found, problems } = await timetable.call("events", { from: "2027-03-01" });
  expect(found).toMatchObject([{ title: "Daily" }]);
  expect(problems).toHaveLength(4);

  const many = Array.from({ length: 2000 }, (_, index) =>
    lesson(`${index}`, "19700101T0800", `RRULE:${rules["all of a year"]}`),
  );
  timetable.rewrite(calendar(...many));
  expect((await timetable.failure("events", { from: "2027-03-01" })).code).toBe("too_large");
});
