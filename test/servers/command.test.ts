import { readFileSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isoTime, parseTime } from "../../src/runtime/zones.ts";
import { calendar, lesson } from "../support/calendars.ts";
import { connectClient, REVISIONS } from "../support/hub.ts";
import { makeFolder, run, serve } from "../support/talaria.ts";

test("over HTTP a server needs its token, which it makes if none is given", async () => {
  const home = makeFolder({ "week.ics": calendar(lesson("Maths", "20270301T0800")) });
  const env = { TALARIA_TIMETABLE_ICS: "overridden.ics" };
  const { url, stderr } = await serve(home, ["server", "timetable", "--ics", "week.ics", "--http", "0"], { env });
  const token = readFileSync(join(home, "server-tokens/timetable"), "utf8").trim();
  expect(stderr).not.toContain(token);
  for (const headers of [{}, { authorization: "Bearer " }, { authorization: `Bearer ${token}x` }]) {
    expect((await fetch(url, { method: "POST", headers })).status).toBe(401);
  }
  for (const revision of REVISIONS) {
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    const client = await connectClient(new StreamableHTTPClientTransport(new URL(url), { requestInit }), { revision });
    const result = await client.callTool({ name: "events", arguments: { from: "2027-03-01", to: null } });
    expect(result.structuredContent).toMatchObject({ events: [{ title: "Maths" }] });
  }
});

test.each([
  [[], {}, "Give --ics or set TALARIA_TIMETABLE_ICS"],
  [["--ics", "a.ics", "--zone", "Paris"], {}, "Paris is not a time zone"],
  [["--ics", "a.ics", "--http", "0"], { TALARIA_SERVER_TOKEN: "short" }, "under 16 characters"],
])("bad settings are named: %j", async (args, env, message) => {
  const result = await run(makeFolder(), ["server", "timetable", ...args], { env });
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("a time is written with its zone's offset and read back, and a skipped or repeated one has one meaning", async () => {
  const zones = fc.constantFrom("Europe/Paris", "America/St_Johns", "Australia/Lord_Howe", "Asia/Kathmandu", "UTC");
  const property = fc.property(fc.integer({ min: 0, max: 2 ** 31 - 1 }), zones, (seconds, zone) => {
    const written = isoTime(seconds * 1000, zone);
    expect(Date.parse(written)).toBe(seconds * 1000);
    expect(isoTime(parseTime(written.slice(0, 19), zone), zone).slice(0, 19)).toBe(written.slice(0, 19));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  const inParis = (text) => isoTime(parseTime(text, "Europe/Paris"), "Europe/Paris");
  expect(inParis("2027-03-28T02:30")).toBe("2027-03-28T03:30:00+02:00");
  expect(inParis("2027-10-31T02:30")).toBe("2027-10-31T02:30:00+02:00");
});
