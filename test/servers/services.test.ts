import { describe, expect, onTestFinished, test } from "vitest";
import { ARKEEP, startArkeep } from "../fakes/arkeep.ts";
import { MAPS_KEY, startGoogleMaps } from "../fakes/google-maps.ts";
import { serveJson } from "../fakes/json-service.ts";
import { startOpenMeteo } from "../fakes/open-meteo.ts";
import { startServer } from "../support/servers.ts";

async function started(starting) {
  const fake = await starting;
  onTestFinished(fake.close);
  return fake;
}

describe("weather", () => {
  async function startWeather(settings) {
    const fake = await started(startOpenMeteo({ today: "2027-03-20" }));
    return [await startServer("weather", { api_url: fake.url, geocoding_url: fake.url, ...settings }), fake];
  }

  test("gives hours on the place's clocks after they change, and days for a longer range", async () => {
    const [weather] = await startWeather();
    const morning = await weather.call("forecast", {
      place: "lille",
      from: "2027-03-29T07:20",
      to: "2027-03-29T07:50",
    });
    expect(morning.place.name).toBe("Lille, Hauts-de-France, France");
    expect(morning.hours).toMatchObject([
      { time: "2027-03-29T07:00:00+02:00", sky: "clear", temperature_c: 5, precipitation_percent: null },
      { time: "2027-03-29T08:00:00+02:00", sky: "light rain", precipitation_mm: 1.2, precipitation_percent: 80 },
    ]);

    const { days } = await weather.call("forecast", {
      latitude: 50.6,
      longitude: 0,
      from: "2027-03-27",
      to: "2027-03-29",
    });
    expect(days.map(({ day }) => day)).toEqual(["2027-03-27", "2027-03-28", "2027-03-29"]);
    expect(days[0]).toMatchObject({ min_c: 0, max_c: 23, sky: "light rain" });
    const { places } = await weather.call("find_place", { name: "Lille", country: "be" });
    expect(places).toMatchObject([{ name: "Lille, Flanders, Belgium", timezone: "Europe/Brussels" }]);
  });

  test("names an unknown town, a date out of reach and a spent quota, but never the key", async () => {
    const [weather, fake] = await startWeather({ api_key: "weather-key-123" });
    expect(await weather.failure("forecast", { place: "Atlantis" })).toMatchObject({ code: "not_found" });
    expect((await weather.failure("forecast", { latitude: 1 })).message).toContain("a longitude");
    expect((await weather.failure("forecast", { place: "Lille", from: "2027-06-01" })).message).toContain(
      "allowed range",
    );
    expect(fake.requests[0].query.apikey).toBe("weather-key-123");
    fake.failNext(429, { error: true, reason: "Daily limit exceeded for weather-key-123" });
    expect(await weather.failure("find_place", { name: "Lille" })).toMatchObject({
      code: "rate_limited",
      message: expect.stringContaining("exceeded for [secret]"),
    });
    await fake.close();
    expect((await weather.failure("find_place", { name: "Lille" })).code).toBe("source_down");
  });
});

describe("maps", () => {
  async function startMaps(key = MAPS_KEY) {
    const fake = await started(startGoogleMaps());
    return [await startServer("maps", { api_key: key, api_url: fake.url, zone: "Europe/Paris" }), fake];
  }

  test("says when to leave, with the walks before and after a ride", async () => {
    const [maps, fake] = await startMaps();
    const { routes } = await maps.call("route", {
      from: "50.63, 3.09",
      to: "place_id:vauban",
      arrive_by: "2027-06-01T08:00",
    });
    expect(JSON.parse(fake.requests[0].body)).toMatchObject({
      origin: { location: { latLng: { latitude: 50.63, longitude: 3.09 } } },
      destination: { placeId: "vauban" },
    });
    expect(routes).toMatchObject([
      {
        departure: "2027-06-01T07:38:00+02:00",
        arrival: "2027-06-01T07:58:00+02:00",
        legs: [
          { mode: "walk", minutes: 5, meters: 350 },
          { mode: "subway", line: "M2", from: "Fives", to: "Cormontaigne", departure: "2027-06-01T07:43:00+02:00" },
          { mode: "walk", minutes: 3, meters: 0 },
        ],
      },
    ]);
    expect((await maps.call("route", { from: "a", to: "b", mode: "drive", directions: true })).routes).toEqual([
      { minutes: 9, meters: 4200, via: "Bd Vauban", directions: ["Head north"] },
    ]);
    expect(await maps.call("route", { from: "a", to: "Atlantis", mode: "walk" })).toMatchObject({ routes: [] });
    const late = await maps.failure("route", { from: "a", to: "b", mode: "drive", arrive_by: "2027-06-01T08:00" });
    expect(late.message).toContain("transit alone");
    expect((await maps.failure("route", { from: "a", to: "b", arrive_by: "tomorrow" })).message).toContain(
      "time of day",
    );
  });

  test("pages through places, asks for dear fields only when told, and geocodes both ways", async () => {
    const [maps, fake] = await startMaps();
    const search = { query: "bakery", near: "50.6,3.0" };
    const first = await maps.call("search_places", search);
    expect(first.places).toHaveLength(5);
    expect(first.places[0]).toMatchObject({ name: "Bakery 0", longitude: 0 });
    expect(first.places[0].rating).toBeUndefined();
    const second = await maps.call("search_places", { ...search, page: first.next_page, details: true });
    expect(second.places).toMatchObject([{ name: "Bakery 5", rating: 4.5, open_now: true }, { name: "Bakery 6" }]);
    expect(second.next_page).toBeUndefined();
    expect(await maps.call("search_places", { query: "unicorns" })).toEqual({ places: [] });

    expect((await maps.call("geocode", { address: "41 bd Vauban" })).results).toMatchObject([{ latitude: 50.6339 }]);
    await maps.call("geocode", { address: "50.63, 3.04" });
    expect(fake.requests.at(-1).query.latlng).toBe("50.63,3.04");
    expect(await maps.call("geocode", { address: "Atlantis" })).toEqual({ results: [] });
  });

  test("reports a refused key, even with HTTP 200, and takes the key to no other origin", async () => {
    const [maps, fake] = await startMaps("a-revoked-key");
    expect(await maps.failure("geocode", { address: "Lille" })).toMatchObject({ code: "forbidden" });
    expect((await maps.failure("route", { from: "a", to: "b" })).message).toContain("API key not valid");
    const other = await started(serveJson(() => [200, {}]));
    fake.failNext(307, "", { location: other.url });
    expect((await maps.failure("route", { from: "a", to: "b" })).message).toContain("redirects to");
    expect(other.requests).toEqual([]);
  });
});

describe("arkeep", () => {
  const { token, email, password, ids } = ARKEEP;

  test("with a token, offers only reads, in pages and without hooks or destination settings", async () => {
    const fake = await started(startArkeep());
    const arkeep = await startServer("arkeep", { url: `${fake.url}/`, token });
    expect((await arkeep.client.listTools()).tools.map(({ name }) => name)).toEqual(["dashboard", "list", "job"]);
    expect(await arkeep.call("dashboard")).toMatchObject({ jobs_today_failed: 1 });
    expect(await arkeep.call("list", { kind: "jobs", policy_id: ids.policy })).toMatchObject({
      total: 25,
      next_offset: 20,
    });
    const rest = await arkeep.call("list", { kind: "jobs", offset: 20 });
    expect([rest.items.length, rest.next_offset]).toEqual([5, undefined]);
    const lists = [
      await arkeep.call("list", { kind: "policies" }),
      await arkeep.call("list", { kind: "destinations" }),
    ];
    expect(JSON.stringify(lists)).toMatch(/Nightly.*Bucket/);
    expect(JSON.stringify(lists)).not.toContain("password");
    expect(await arkeep.call("job", { id: ids.failedJob, log_lines: 1 })).toMatchObject({
      error: "repository is locked",
      log: ["2027-03-01T02:00:00Z info line 39"],
    });
    expect((await arkeep.failure("job", { id: ids.agent })).code).toBe("not_found");
    expect((await arkeep.failure("job", { id: "../users" })).code).toBe("invalid_arguments");
  });

  test("shares one login among calls, renews it when it expires, and starts each job once", async () => {
    const fake = await started(startArkeep());
    const arkeep = await startServer("arkeep", { url: fake.url, email, password });
    const { tools } = await arkeep.client.listTools();
    expect(tools.slice(2).map(({ annotations }) => annotations)).toEqual([
      { readOnlyHint: true, destructiveHint: false },
      { readOnlyHint: false, destructiveHint: false },
      { readOnlyHint: false, destructiveHint: true },
    ]);
    await Promise.all(Array.from({ length: 8 }, () => arkeep.call("dashboard")));
    fake.sessions.clear();
    const target = { agent_id: ids.agent, target_path: "/srv/restored" };
    await Promise.all([arkeep.call("dashboard"), arkeep.call("run_backup", { policy_id: ids.policy })]);
    expect(await arkeep.call("restore", { snapshot_id: ids.snapshot, ...target })).toHaveProperty("job_id");
    expect(fake.started).toEqual([
      { action: "trigger", id: ids.policy },
      { action: "restore", id: ids.snapshot, ...target },
    ]);
    expect(fake.logins).toBe(2);
    expect((await arkeep.failure("run_backup", { policy_id: ids.disabledPolicy })).message).toContain(
      "policy is disabled",
    );
    fake.failNext(504, "Gateway Timeout");
    expect((await arkeep.failure("run_backup", { policy_id: ids.policy })).code).toBe("outcome_unknown");
  });

  test("does not repeat a wrong password", async () => {
    const fake = await started(startArkeep());
    const arkeep = await startServer("arkeep", { url: fake.url, email, password: "not the password" });
    for (let tries = 0; tries < 3; tries++) expect((await arkeep.failure("dashboard")).message).toContain("refused");
    expect(fake.logins).toBe(1);
  });
});
