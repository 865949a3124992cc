import { expect, test } from "vitest";
import { withoutSilence } from "../../src/cron/report.ts";
import { dueAfter, parseSchedule } from "../../src/cron/schedule.ts";

const zone = "Europe/Paris";

function times(text, from, count) {
  const job = { schedule: parseSchedule(text, zone, Date.parse(from)), zone };
  const found = [];
  for (let at = dueAfter(job, Date.parse(from)); at && found.length < count; at = dueAfter(job, at)) found.push(at);
  return found.map((at) => new Date(at).toISOString().slice(5, 16));
}

// From Tuesday 1 June, 06:00 in Paris. The times are in UTC.
test.each([
  ["in 30m", ["06-01T04:30"]],
  ["In 1 hour 30 mins", ["06-01T05:30"]],
  ["2027-06-01T07:12", ["06-01T05:12"]],
  ["2027-06-01 07:12:00.123456", ["06-01T05:12"]],
  ["2027-06-01T07:12Z", ["06-01T07:12"]],
  ["2027-06-01T07:12:00-03:30", ["06-01T10:42"]],
  ["2027-12-01T07:12", ["12-01T06:12"]],
  ["in an hour", ["06-01T05:00"]],
  ["today at 6:30 p.m.", ["06-01T16:30"]],
  ["Tomorrow 7h05", ["06-02T05:05"]],
  ["2027-06-03 7:12", ["06-03T05:12"]],
  ["2027-06-03 at noon", ["06-03T10:00"]],
  ["every day 7h", ["06-01T05:00", "06-02T05:00"]],
  ["thu-fri 7.30", ["06-03T05:30", "06-04T05:30"]],
  ["sat-sun at 9", ["06-05T07:00", "06-06T07:00"]],
  ["every hour", ["06-01T05:00", "06-01T06:00"]],
  ["45m", ["06-01T04:45", "06-01T05:30"]],
  ["every 2 days", ["06-03T04:00", "06-05T04:00"]],
  ["every monday 9am", ["06-07T07:00", "06-14T07:00"]],
  ["weekdays at 9:30pm", ["06-01T19:30", "06-02T19:30"]],
  ["daily at 7", ["06-01T05:00", "06-02T05:00"]],
  ["every day at 12am", ["06-01T22:00", "06-02T22:00"]],
  ["mon, wed at noon", ["06-02T10:00", "06-07T10:00"]],
  ["tues and thursdays at 14:00", ["06-01T12:00", "06-03T12:00"]],
  ["weekends at midnight", ["06-04T22:00", "06-05T22:00"]],
  ["0 8 * * *", ["06-01T06:00", "06-02T06:00"]],
  ["0 9 * jul FRI", ["07-02T07:00", "07-09T07:00"]],
  ["@daily", ["06-01T22:00", "06-02T22:00"]],
])("%s", (text, expected) => expect(times(text, "2027-06-01T04:00Z", 2)).toEqual(expected));

test.each([
  "",
  "soon",
  "in 0m",
  "every 5 parsecs",
  "in 99999999999d",
  "2027-02-30T07:00",
  "2027-06-01T24:30",
  "daily at 25",
  "tomorrow",
  "tomorrow at 25",
  "tomorrow at midnight",
  "01/06/2027 07:12",
  "fri-mon at 9",
  "daily at 13pm",
  "61 * * * *",
  "0 0 30 2 *",
  "0 0 9 * * *",
  "1m".repeat(5000),
])("%.20s is refused", (text) => expect(() => parseSchedule(text, zone, 0)).toThrow(/schedule|cron|never|is no /));

test("tomorrow follows the job's own date, not that of UTC", () => {
  expect(times("tomorrow at 7", "2027-06-01T22:30Z", 2)).toEqual(["06-03T05:00"]);
});

test("a time of day keeps to the wall clock, and comes once on the days that the clocks change", () => {
  expect(times("0 9 * * *", "2027-03-27T00:00Z", 2)).toEqual(["03-27T08:00", "03-28T07:00"]);
  expect(times("0 9 * * *", "2027-10-30T00:00Z", 2)).toEqual(["10-30T07:00", "10-31T08:00"]);
  expect(times("30 2 * * *", "2027-03-27T00:00Z", 3)).toEqual(["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
  expect(times("30 2 * * *", "2027-10-30T00:00Z", 3)).toEqual(["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
  expect(times("30 2,14 * * *", "2027-10-31T00:00Z", 2)).toEqual(["10-31T00:30", "10-31T13:30"]);
  expect(times("30 2 * * *", "2027-10-31T01:10Z", 1)).toEqual(["11-01T01:30"]);
  expect(times("2027-03-28T02:30", "2027-03-01T00:00Z", 2)).toEqual(["03-28T01:00"]);
  expect(times("2027-10-31T02:30", "2027-10-01T00:00Z", 2)).toEqual(["10-31T00:30"]);
});

test.each([
  ["[SILENT]", ""],
  [" **[silent]**\r\n", ""],
  ["NO_REPLY", ""],
  ["[SILENT] The disk is full.", "The disk is full."],
  ["The disk is full.\n\n[SILENT]", "The disk is full."],
  ["Silent films are on.", "Silent films are on."],
  ["It said [SILENT] twice.", "It said [SILENT] twice."],
])("of the answer %j, %j is delivered", (answer, expected) => expect(withoutSilence(answer)).toBe(expected));
