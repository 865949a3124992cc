// The example routine on Montpellier's feed and a real university's calendar, with a scripted model and a fake forecast.
// The calendar is of 2021 and the feed of 2025, so the test moves the calendar 209 whole weeks on.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { clock, dataOf, scriptedModel } from "../../examples/commute/demo/scripted-model.ts";
import { setUp } from "../../examples/commute/demo/set-up.ts";
import { startOpenMeteo } from "../fakes/open-meteo.ts";
import { HERE, startJobs } from "../support/jobs.ts";
import { ROOT, TEST_DATA, writeFiles } from "../support/talaria.ts";

const SHIFT = 209 * 7 * 86_400_000;
const [HOME, CAMPUS] = ["Odysseum", "Universités des Sciences et Lettres"];

function shifted(calendar) {
  return calendar.replace(/^(DTSTART|DTEND):(\d{4})(\d\d)(\d\d)/gm, (_, name, year, month, day) => {
    const moved = new Date(Date.parse(`${year}-${month}-${day}`) + SHIFT);
    return `${name}:${moved.toISOString().slice(0, 10).replaceAll("-", "")}`;
  });
}

test.skipIf(!TEST_DATA)(
  "the evenings before the weekend are silent, Sunday plans Monday, and the reminder comes at its minute",
  async () => {
    const weather = await startOpenMeteo({ today: "2025-11-23" });
    onTestFinished(weather.close);
    const agent = await startJobs(scriptedModel, {
      at: "2025-11-21T12:00+01:00",
      command: ["up"],
      config: { mcp_servers: {} },
      async before({ home }) {
        const variables = `TALARIA_WEATHER_API_URL=${weather.url}\nTALARIA_WEATHER_GEOCODING_URL=${weather.url}\n`;
        writeFiles(home, {
          ".env": readFileSync(join(home, ".env"), "utf8") + variables,
          "timetable.ics": shifted(readFileSync(join(TEST_DATA, "ics/ade-enseeiht.ics"), "utf8")),
        });
        const env = {
          PATH: process.env.PATH,
          NODE_OPTIONS: `--import=${join(ROOT, "test/programs/shifted-clock.ts")}`,
          TALARIA_HOME: home,
          TIMETABLE_ICS: join(home, "timetable.ics"),
          TIMETABLE_ZONE: "Europe/Paris",
          GTFS_FEED: join(TEST_DATA, "gtfs/montpellier-tam.zip"),
        };
        await setUp(env, [HOME, CAMPUS, "Montpellier", "--deliver", HERE]);
      },
    });
    const runs = (count) =>
      expect
        .poll(() => agent.statuses().filter((status) => /ok|silent/.test(status)), { timeout: 90_000 })
        .toHaveLength(count);

    await agent.downUntil("2025-11-21T21:00+01:00");
    await runs(1);
    await agent.downUntil("2025-11-22T21:00+01:00");
    await runs(2);
    expect(agent.statuses()).toEqual(["silent", "silent"]);
    expect(agent.discord.texts()).toEqual([]);

    await agent.downUntil("2025-11-23T21:00+01:00");
    await runs(3);
    const results = agent.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
    const [
      { event },
      {
        journeys: [journey],
      },
    ] = results.slice(1).map(({ content }) => dataOf(content));
    expect(event.start).toBe("2025-11-24T08:00:00+01:00");
    expect(clock(journey.arrival)).toMatch(/^07:(3\d|4\d|50)$/);
    expect(journey.legs.find(({ route }) => route)).toMatchObject({ mode: "tram", route: "1" });
    expect((await agent.shown(/^Tomorrow/)).content).toContain(`Set off at ${clock(journey.departure)}`);

    // A second run replaces the reminder.
    await agent.cron("run", "commute");
    expect((await agent.jobs()).map(({ name }) => name).sort()).toEqual(["commute", "leave 2025-11-24"]);

    const leaveAt = Date.parse(journey.departure) - 3 * 60_000;
    const reminder = (await agent.jobs()).find(({ name }) => name === "leave 2025-11-24");
    expect(new Date(reminder.next_run_at).getTime()).toBe(leaveAt);
    const asked = agent.model.requests.length;
    await agent.downUntil(leaveAt);
    expect((await agent.shown(/^Leave now: tram 1 from Odysseum/)).content).toContain("take an umbrella");
    expect(agent.model.requests).toHaveLength(asked);
  },
);
