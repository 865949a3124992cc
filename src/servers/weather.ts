// The weather server: Open-Meteo's forecast and its search for towns.
import * as z from "zod";
import { TalariaError } from "../runtime/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { isoDay, isoTime } from "../runtime/zones.ts";
import { baseUrl, requestJson, type Query } from "./api.ts";
import { badArguments, tool, type Server } from "./kit.ts";
import { rangeOf } from "./times.ts";

interface Settings {
  api_key: string | undefined;
  api_url: string | undefined;
  geocoding_url: string | undefined;
}

interface Place {
  name?: string;
  latitude: number;
  longitude: number;
  timezone: string;
}

/** Parallel arrays. Times are in seconds. */
type Block = { time: number[] } & Record<string, (number | null)[]>;

const HOUR = 3_600_000;
/** Our names for Open-Meteo's variables. */
const HOURLY = {
  temperature_c: "temperature_2m",
  feels_like_c: "apparent_temperature",
  precipitation_mm: "precipitation",
  precipitation_percent: "precipitation_probability",
  wind_kmh: "wind_speed_10m",
};
const DAILY = {
  min_c: "temperature_2m_min",
  max_c: "temperature_2m_max",
  precipitation_mm: "precipitation_sum",
  precipitation_percent: "precipitation_probability_max",
  wind_kmh: "wind_speed_10m_max",
};
/** By WMO code. */
const SKIES: Record<number, string> = {
  0: "clear",
  1: "mainly clear",
  2: "partly cloudy",
  3: "overcast",
  45: "fog",
  48: "freezing fog",
  51: "light drizzle",
  53: "drizzle",
  55: "dense drizzle",
  56: "freezing drizzle",
  57: "dense freezing drizzle",
  61: "light rain",
  63: "rain",
  65: "heavy rain",
  66: "freezing rain",
  67: "heavy freezing rain",
  71: "light snow",
  73: "snow",
  75: "heavy snow",
  77: "snow grains",
  80: "light showers",
  81: "showers",
  82: "violent showers",
  85: "snow showers",
  86: "heavy snow showers",
  95: "thunderstorm",
  96: "thunderstorm with hail",
  99: "thunderstorm with heavy hail",
};

export function open({ api_key: apikey, ...settings }: Settings, runtime: Runtime): Server {
  const origin = (name: string): string => `https://${apikey ? "customer-" : ""}${name}.open-meteo.com`;
  const forecastUrl = `${baseUrl("api_url", settings.api_url ?? origin("api"))}/v1/forecast`;
  const searchUrl = `${baseUrl("geocoding_url", settings.geocoding_url ?? origin("geocoding-api"))}/v1/search`;
  const get = <T>(url: string, query: Query, signal: AbortSignal): Promise<T> =>
    requestJson(url, { query: { ...query, apikey }, signal }, (body: { reason?: string }) => body.reason);

  async function findPlaces(name: string, country: string | undefined, signal: AbortSignal): Promise<Place[]> {
    // The country is applied after the count, so a small count could leave nothing.
    const query = { name, countryCode: country?.toUpperCase(), count: country ? 100 : 10 };
    type Found = Place & { admin1?: string; country?: string };
    const { results = [] } = await get<{ results?: Found[] }>(searchUrl, query, signal);
    return results.slice(0, 5).map((found) => ({
      name: [found.name, found.admin1, found.country].filter(Boolean).join(", "),
      // Like any zero, one of these is left out of the answer.
      latitude: found.latitude ?? 0,
      longitude: found.longitude ?? 0,
      timezone: found.timezone ?? "UTC",
    }));
  }

  async function locate(
    { place, latitude, longitude }: { place?: string; latitude?: number; longitude?: number },
    signal: AbortSignal,
  ): Promise<Place> {
    if (latitude !== undefined && longitude !== undefined) {
      const { timezone } = await get<Place>(forecastUrl, { latitude, longitude, timezone: "auto" }, signal);
      return { latitude, longitude, timezone };
    }
    if (!place) throw badArguments("Give a place, or a latitude and a longitude.");
    const [found] = await findPlaces(place, undefined, signal);
    if (found) return found;
    throw new TalariaError("not_found", `No town is called ${place}.`, { hint: "Give a town's name, not a street's." });
  }

  async function hours(
    { latitude, longitude, timezone }: Place,
    from: number,
    to: number,
    signal: AbortSignal,
  ): Promise<object[]> {
    // In UTC, because the service applies today's offset to every date.
    const hour = (at: number): string => new Date(at * HOUR).toISOString().slice(0, 16);
    const range = { start_hour: hour(Math.floor(from / HOUR)), end_hour: hour(Math.ceil(to / HOUR)) };
    const query = { latitude, longitude, ...range, timeformat: "unixtime", hourly: variables(HOURLY) };
    const { hourly } = await get<{ hourly: Block }>(forecastUrl, query, signal);
    return hourly.time.map((time, index) => ({ time: isoTime(time * 1000, timezone), ...row(hourly, index, HOURLY) }));
  }

  async function days(
    { latitude, longitude, timezone }: Place,
    from: number,
    to: number,
    signal: AbortSignal,
  ): Promise<object[]> {
    const range = { start_date: isoDay(from, timezone), end_date: isoDay(to - 1, timezone), timezone };
    const query = { latitude, longitude, ...range, daily: variables(DAILY) };
    const { daily } = await get<{ daily: Block }>(forecastUrl, query, signal);
    return daily.time.map((day, index) => ({ day, ...row(daily, index, DAILY) }));
  }

  const forecast = tool({
    name: "forecast",
    description:
      "The weather at a place, up to 16 days ahead: hour by hour for a range of up to two days, else day by day. An hour's precipitation is that of the hour before it.",
    effect: "reads",
    input: {
      place: z.string().max(200).optional().describe('A town, such as "Lille" or "Paris, Texas"'),
      latitude: z.number().min(-90).max(90).optional(),
      longitude: z.number().min(-180).max(180).optional(),
      from: z.string().default("now").describe("ISO time or date, or today or tomorrow, on the place's clocks"),
      to: z.string().optional().describe("A date counts whole. Default: the end of the day of `from`"),
    },
    async run(args, { signal }) {
      const place = await locate(args, signal);
      const [from, to] = rangeOf(args.from, args.to, place.timezone, runtime.now(), 110);
      const isShort = to - from <= 49 * HOUR;
      const rows = await (isShort ? hours : days)(place, from, to, signal);
      return { place, [isShort ? "hours" : "days"]: rows, source: "Open-Meteo.com (CC BY 4.0)" };
    },
  });

  const findPlace = tool({
    name: "find_place",
    description: "The position and time zone of the towns that have a name, likeliest first.",
    effect: "reads",
    input: { name: z.string().min(2).max(200), country: z.string().length(2).optional().describe("Such as FR") },
    run: async ({ name, country }, { signal }) => ({ places: await findPlaces(name, country, signal) }),
  });

  return { tools: [forecast, findPlace] };
}

function variables(names: Record<string, string>): string {
  return ["weather_code", ...Object.values(names)].join();
}

/** A value that the service does not have stays null. */
function row(block: Block, index: number, names: Record<string, string>): object {
  const values = Object.entries(names).map(([ours, theirs]) => [ours, block[theirs]?.[index] ?? null]);
  return { sky: SKIES[block.weather_code?.[index] ?? -1] ?? null, ...Object.fromEntries(values) };
}
