// Open-Meteo's forecast and geocoding APIs, on one port. Lille has light rain at 06:00 UTC each day, and else is clear.
import { serveJson } from "./json-service.ts";

const [HOUR, DAY] = [3_600_000, 86_400_000];
const TOWNS = [
  ["Lille", 50.63297, 3.05858, "Europe/Paris", "FR", "France", "Hauts-de-France"],
  ["Lille", 51.24197, 4.82313, "Europe/Brussels", "BE", "Belgium", "Flanders"],
  ["Montpellier", 43.61093, 3.87635, "Europe/Paris", "FR", "France", "Occitanie"],
].map(([name, latitude, longitude, timezone, country_code, country, admin1]) => {
  return { name, latitude, longitude, timezone, country_code, country, admin1 };
});
const rains = (at) => new Date(at).getUTCHours() === 6;
const VARIABLES = {
  hourly: {
    weather_code: (at) => (rains(at) ? 61 : 0),
    temperature_2m: (at) => new Date(at).getUTCHours(),
    apparent_temperature: (at) => new Date(at).getUTCHours() - 2,
    precipitation: (at) => (rains(at) ? 1.2 : 0),
    precipitation_probability: (at) => (rains(at) ? 80 : null),
    wind_speed_10m: () => 14,
  },
  daily: {
    weather_code: () => 61,
    temperature_2m_min: () => 0,
    temperature_2m_max: () => 23,
    precipitation_sum: () => 1.2,
    precipitation_probability_max: () => 80,
    wind_speed_10m_max: () => 14,
  },
};
const refuse = (reason) => [400, { error: true, reason }];

/** `today`, an ISO date, is the middle of the range that it knows: 92 days back and 16 ahead. */
export function startOpenMeteo({ today = new Date().toISOString().slice(0, 10) } = {}) {
  function forecast(query) {
    const [latitude, longitude] = [Number(query.latitude), Number(query.longitude)];
    if (!(Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180)) return refuse("Invalid coordinates");
    const timezone = query.timezone === "auto" ? "Europe/Paris" : (query.timezone ?? "GMT");
    // One offset, today's, serves the whole answer.
    const offset = Date.parse(`${new Date(today).toLocaleString("sv", { timeZone: timezone })}Z`) - Date.parse(today);
    const answer = { latitude, longitude, timezone, utc_offset_seconds: offset / 1000 };

    for (const [block, unit, step] of [
      ["hourly", "hour", HOUR],
      ["daily", "date", DAY],
    ]) {
      if (!query[block]) continue;
      const [first, last] = ["start", "end"].map((edge) =>
        Date.parse(query[`${edge}_${unit}`] + (step === HOUR ? "Z" : "")),
      );
      if (!(first <= last)) return refuse("Invalid date format");
      if (first < Date.parse(today) - 92 * DAY || last >= Date.parse(today) + 16 * DAY) {
        return refuse(`Parameter 'start_${unit}' is out of allowed range`);
      }
      const walls = Array.from({ length: (last - first) / step + 1 }, (_, index) => first + index * step);
      const written = (wall) => new Date(wall).toISOString().slice(0, step === HOUR ? 16 : 10);
      answer[block] = {
        time: walls.map((wall) => (query.timeformat === "unixtime" ? (wall - offset) / 1000 : written(wall))),
      };
      for (const name of query[block].split(",")) {
        if (!VARIABLES[block][name]) return refuse(`Cannot initialize a variable from invalid String value ${name}`);
        answer[block][name] = walls.map((wall) => VARIABLES[block][name](wall - offset));
      }
    }
    return [200, answer];
  }

  function search({ name, count = 10, countryCode }) {
    if (count > 100) return refuse("Parameter count must be between 1 and 100.");
    const results = TOWNS.filter((town) => town.name.toLowerCase() === name.split(",")[0].toLowerCase())
      .slice(0, Number(count))
      .filter((town) => !countryCode || town.country_code === countryCode);
    return [200, { results: results.length > 0 ? results : undefined, generationtime_ms: 0.4 }];
  }

  return serveJson(({ path, query }) => {
    if (path === "/v1/forecast") return forecast(query);
    return path === "/v1/search" ? search(query) : [404, { error: true, reason: "Not Found" }];
  });
}
