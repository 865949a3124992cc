// The presets of our own servers, each through the hub to the real server. The servers' own tests go further.
import { expect, onTestFinished, test } from "vitest";
import { ARKEEP, startArkeep } from "../fakes/arkeep.ts";
import { MAPS_KEY, startGoogleMaps } from "../fakes/google-maps.ts";
import { feedZip } from "../fakes/gtfs.ts";
import { MOODLE, startMoodle } from "../fakes/moodle.ts";
import { startOcis } from "../fakes/ocis.ts";
import { startOpenMeteo } from "../fakes/open-meteo.ts";
import { startApi } from "../support/api.ts";
import { calendar, lesson } from "../support/calendars.ts";
import { presetHome } from "../support/presets.ts";

async function urlOf(starting) {
  const service = await starting;
  onTestFinished(service.close);
  return service.url;
}

test("naurio reads a private address, which stays out of an export", async () => {
  const site = await startApi({
    "/calendar/private": (response) => response.end(calendar(lesson("Algebra", "20300107T0800"))),
  });
  const { add, hub, call } = presetHome();
  await add("naurio", { ics: `${site.url}/calendar/private` });
  expect((await call("naurio.first_class", { day: "2030-01-07" })).text).toContain("Algebra");
  expect((await hub("export")).stdout).toMatch(/ics: \$\{HUB_NAURIO_ICS_\w+\}/);
});

test("gtfs loads a feed with its key, and refuses a file that is none", async () => {
  const stops = { home: ["Rue des Lilas", 50.6, 3], campus: ["Campus", 50.65, 3.1] };
  const city = feedZip({ stops, trips: [{ id: "t", calls: "home 07:00, campus 07:25" }] });
  const site = await startApi({ "/city.zip": (response) => response.end(city) });
  const { add, refusal, call } = presetHome({ "page.zip": "<html>" });
  expect(await refusal("gtfs", { feed: "page.zip" })).toContain("service_status");
  await add("gtfs", { feed: `${site.url}/city.zip`, header: "X-Key: the-feed-key" });
  expect(site.last().headers["x-key"]).toBe("the-feed-key");
  expect((await call("gtfs.departures", { stop: "lilas", after: "2030-01-07T06:00" })).text).toContain(
    "2030-01-07T07:00",
  );
});

test("open-meteo needs no key", async () => {
  const url = await urlOf(startOpenMeteo());
  const { add, call } = presetHome();
  await add("open-meteo", { api_url: url, geocoding_url: url });
  expect((await call("open-meteo.forecast", { place: "Lille", from: "tomorrow" })).text).toContain("light rain");
});

test("google-maps refuses a wrong key, and has a daily rate", async () => {
  const api_url = await urlOf(startGoogleMaps());
  const { add, refusal, hub } = presetHome();
  expect(await refusal("google-maps", { api_url, api_key: "a-wrong-key" })).toContain("geocode");
  await add("google-maps", { api_url, api_key: MAPS_KEY });
  expect((await hub("policy", "explain", "google-maps.route")).stdout).toMatch(/allow[^]*300\/day/);
});

test("moodle logs in with a password", async () => {
  const url = await urlOf(startMoodle());
  const { add, call } = presetHome();
  await add("moodle", { url, username: MOODLE.username, password: MOODLE.password });
  expect((await call("moodle.courses")).text).toContain("Algebra & Logic");
});

test("documents searches a folder and oCIS side by side", async () => {
  const source = await urlOf(startOcis([{ name: "School", files: { "exam.txt": "The exam is in June." } }]));
  const { add, call } = presetHome({ "notes/lease.md": "The lease ends in May." });
  await add("documents", { source: "notes" });
  await add("documents", { name: "cloud", source, spaces: "*", username: "marie", password: "an-app-token-of-marie" });
  expect((await call("documents.search", { query: "lease" })).text).toContain("lease.md");
  expect((await call("cloud.search", { query: "exam" })).text).toContain("School/exam.txt");
});

test("arkeep asks before a backup or a restore", async () => {
  const url = await urlOf(startArkeep());
  const { add, verdicts } = presetHome();
  await add("arkeep", { url, email: ARKEEP.email, password: ARKEEP.password });
  expect(await verdicts()).toEqual({ allow: ["dashboard", "list", "job"], ask: ["run_backup", "restore"], block: [] });
});
