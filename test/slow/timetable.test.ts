// The timetable server beside Python's recurring-ical-events. Needs python3 with venv, and PyPI.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { calendar, event } from "../support/calendars.ts";
import { serveHttp } from "../support/http.ts";
import { startServer } from "../support/servers.ts";
import { makeFolder, ROOT, TEST_DATA } from "../support/talaria.ts";

const ALL_YEARS = ["2000-01-01T00:00:00+00:00", "2028-01-01T00:00:00+00:00"];
let python;

beforeAll(() => {
  const venv = mkdtempSync(join(tmpdir(), "talaria-venv-"));
  python = join(venv, "bin/python");
  execFileSync("python3", ["-m", "venv", venv]);
  const packages = ["recurring-ical-events==3.10.3", "icalendar==7.3.3", "python-dateutil==4.0.0", "tzdata"];
  execFileSync(python, ["-m", "pip", "install", "--quiet", "--no-compile", ...packages]);
  return () => rmSync(venv, { recursive: true, force: true });
});

function lines(events) {
  return events.map(({ start, end, title, location }) => `${start} ${end} ${title} @ ${location}`).sort();
}

function theirs(content, range = ALL_YEARS) {
  const args = [join(ROOT, "test/programs/ical_events.py"), join(makeFolder({ "a.ics": content }), "a.ics"), ...range];
  return lines(JSON.parse(execFileSync(python, args, { maxBuffer: 1e8, stdio: "pipe" }).toString()));
}

async function ours(content, [from, to] = ALL_YEARS) {
  const server = await startServer(
    "timetable",
    { ics: "a.ics", zone: "UTC" },
    { home: makeFolder({ "a.ics": content }) },
  );
  const events = [];
  for (let offset = 0; offset !== undefined;) {
    const page = await server.call("events", { from, to, offset, limit: 2000 });
    expect(page.problems).toBeUndefined();
    events.push(...page.events);
    offset = page.next_offset;
  }
  return lines(events);
}

describe.skipIf(!TEST_DATA)("real calendars", () => {
  const read = (name) => readFileSync(join(TEST_DATA, "ics", `${name}.ics`), "utf8");

  test.each([
    ["ade-enseeiht", 356],
    ["ade-namur", 37],
    ["hyperplanning-avignon", 369],
    ["google-paris-overrides", 1715],
    ["google-sydney-moved", 6],
    ["thunderbird-moved", 7],
    ["outlook-exdate", 2],
  ])("%s has the same %i events in both", async (name, count) => {
    const found = await ours(read(name));
    expect(found).toEqual(theirs(read(name)));
    expect(found).toHaveLength(count);
  });

  test("Python fails on a misplaced quote, and agrees once that is mended", async () => {
    const text = read("outlook-windows-zones");
    expect(() => theirs(text)).toThrow("DTSTART");
    expect(await ours(text)).toEqual(theirs(text.replace(':20200609T090000"', '":20200609T090000')));
  });

  test("Python drops zones given by their Outlook labels, and agrees once they are named", async () => {
    const text = read("outlook-display-name-zones");
    expect(theirs(text).join()).not.toContain("+00:00");
    const named = text.replace(/"\(GMT\+10.*"/g, "Australia/Sydney").replace(/"\(UTC-05.*"/g, "America/New_York");
    expect(await ours(text)).toEqual(theirs(named));
  });

  test("Python ends an all-day series one short, and not once its days are given as local midnights", async () => {
    // The UNTIL is the midnight with which 18 August starts in the calendar's zone.
    const text = read("outlook-all-day-moved");
    expect(await ours(text)).toEqual([...theirs(text), "2026-08-18 2026-08-19 Exchange Recurring Test @ "]);
    const timed = text.replace(/VALUE=DATE:(\d{8})/g, "TZID=W. Europe Standard Time:$1T000000");
    expect(theirs(timed).at(-1)).toMatch(/^2026-08-17T22:00:00\+00:00/);
  });

  test("definitions give the same times as the zones that they stand for", async () => {
    for (const name of ["outlook-windows-zones", "thunderbird-moved", "google-sydney-moved"]) {
      const unknown = read(name).replace(/(TZID[:=]"?)(Europe\/|Australia\/)?/g, "$1Our ");
      expect(await ours(unknown), name).toEqual(await ours(read(name)));
    }
  });
});

test("400 random rules give the same events in both", async () => {
  const some = (part, values) =>
    fc.subarray(values, { minLength: 1, maxLength: 3 }).map((chosen) => `;${part}=${chosen}`);
  const maybe = (part) => fc.option(part, { nil: "", freq: 2 });
  const weekdays = some("BYDAY", ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]);
  const nths = some("BYDAY", ["1MO", "2TU", "-1FR", "5WE", "-2SU"]);
  const monthDays = some("BYMONTHDAY", [1, 13, 28, 29, -1, -3]);
  const months = maybe(some("BYMONTH", [1, 2, 3, 6, 10, 12]));
  const hours = maybe(some("BYHOUR", [6, 9, 18]));
  const shapes = [
    ["HOURLY;INTERVAL=53", maybe(weekdays), maybe(some("BYMINUTE", [0, 20, 45]))],
    ["DAILY;INTERVAL=11", months, maybe(weekdays), hours],
    ["WEEKLY;INTERVAL=3", maybe(weekdays), months, hours],
    ["MONTHLY", maybe(fc.oneof(weekdays, nths, monthDays)), months, hours],
    ["MONTHLY;INTERVAL=5", weekdays, some("BYSETPOS", [1, 2, -1])],
    ["YEARLY", maybe(fc.oneof(weekdays, nths, monthDays)), months],
    ["YEARLY;INTERVAL=2", some("BYYEARDAY", [1, 60, 200, -1])],
    ["YEARLY", some("BYWEEKNO", [2, 20, 51]), weekdays],
  ];
  const end = fc.constantFrom("", ";UNTIL=20270615T120000Z", ";WKST=SU");
  const rules = shapes.map(([head, ...parts]) =>
    fc.tuple(...parts, end).map((chosen) => `FREQ=${head as string}${chosen.join("")}`),
  );
  const day = fc
    .integer({ min: 0, max: 1500 })
    .map((days) => new Date(Date.UTC(2023, 0, 1 + days)).toISOString().slice(0, 10));
  const samples = await fc.sample(fc.tuple(day, fc.oneof(...rules)), { seed: 7, numRuns: 400 });
  const events = samples.map(([start, rule], index) => {
    const at = `TZID=Europe/Paris:${start.replaceAll("-", "")}`;
    return event(`${index} ${start} ${rule.replace(/[;,]/g, " ")}`, `DTSTART;${at}T083000`, `RRULE:${rule}`);
  });
  const range = ["2026-01-01T00:00:00+00:00", "2029-01-01T00:00:00+00:00"];
  const [found, expected] = [
    new Set(await ours(calendar(...events), range)),
    new Set(theirs(calendar(...events), range)),
  ];
  expect(
    [...found.symmetricDifference(expected)].map((line) => `${found.has(line) ? "ours" : "theirs"} ${line}`),
  ).toEqual([]);
  expect(found.size).toBeGreaterThan(5000);
});

test("a source that stops answering gives way to the last good copy, until it answers", async () => {
  const text = (title) => calendar(event(title, "DTSTART:20270301T080000Z"));
  const held = [];
  const source = await serveHttp((_request, response) =>
    held.push(response) === 1 ? response.end(text("Old")) : undefined,
  );
  onTestFinished(source.close);
  const first = await startServer("timetable", { ics: source.url });
  await first.call("events");

  const second = await startServer("timetable", { ics: source.url }, { home: first.home });
  const ask = () => second.call("events", { from: "2027-03-01" });
  for (const answer of [await ask(), await ask()]) {
    expect(answer).toMatchObject({ events: [{ title: "Old" }], stale: { reason: expect.stringContaining("still") } });
  }
  expect(held).toHaveLength(2);
  held[1].end(text("New"));
  await expect.poll(ask).toEqual({ events: [expect.objectContaining({ title: "New" })] });
});
