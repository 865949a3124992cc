// The maps server: Google's Routes, Places and Geocoding APIs.
import * as z from "zod";
import { TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { baseUrl, requestJson } from "../api.ts";
import { badArguments, tool, type Server, type ServerTool } from "../kit.ts";
import { checkJourneyTimes, momentOf, zoneSetting } from "../times.ts";
import { describeRoute, ROUTE_FIELDS, type Route } from "./routes.ts";

interface Settings {
  api_key: string;
  api_url: string | undefined;
  language: string | undefined;
  zone: string | undefined;
}

interface Google {
  key: string;
  language: string | undefined;
  origin: (service: "routes" | "places" | "maps") => string;
}

interface Place {
  id: string;
  displayName?: { text: string };
  formattedAddress?: string;
  location?: { latitude?: number; longitude?: number };
  rating?: number;
  currentOpeningHours?: { openNow?: boolean; weekdayDescriptions?: string[] };
  internationalPhoneNumber?: string;
  websiteUri?: string;
}

interface Geocoded {
  status: string;
  error_message?: string;
  results: {
    formatted_address: string;
    place_id: string;
    partial_match?: boolean;
    geometry: { location: { lat: number; lng: number } };
  }[];
}

const PLACE_FIELDS = ["id", "displayName", "formattedAddress", "location"];
/** Asking for any of these puts the call in a dearer price class. */
const DETAIL_FIELDS = ["rating", "currentOpeningHours", "internationalPhoneNumber", "websiteUri"];
const GEOCODING_CODES: Record<string, string> = {
  REQUEST_DENIED: "forbidden",
  OVER_QUERY_LIMIT: "rate_limited",
  OVER_DAILY_LIMIT: "rate_limited",
  INVALID_REQUEST: "invalid_arguments",
};
const POSITION = /^\s*(-?\d+(?:\.\d+)?)\s*,\s*(-?\d+(?:\.\d+)?)\s*$/;
const TEXT = z.string().min(1).max(500);

export function open(settings: Settings, runtime: Runtime): Server {
  const zone = zoneSetting(settings.zone);
  const base = settings.api_url && baseUrl("api_url", settings.api_url);
  const google: Google = {
    key: settings.api_key,
    language: settings.language,
    origin: (service) => base ?? `https://${service}.googleapis.com`,
  };
  return { tools: [route(google, zone, runtime), searchPlaces(google), geocode(google)] };
}

function route(google: Google, zone: string, { now }: Runtime): ServerTool {
  return tool({
    name: "route",
    description: "Routes between two points by public transport, car, bicycle or on foot, best first.",
    effect: "reads",
    input: {
      from: TEXT.describe('An address, "latitude,longitude" or "place_id:ID"'),
      to: TEXT,
      mode: z.enum(["transit", "drive", "walk", "bicycle"]).default("transit"),
      depart_at: z.string().optional().describe("ISO time. Default: now"),
      arrive_by: z.string().optional().describe("ISO time; transit only"),
      alternatives: z.boolean().default(false),
      directions: z.boolean().default(false).describe("Add turn-by-turn instructions"),
    },
    async run({ from, to, mode, depart_at: departAt, arrive_by: arriveBy, alternatives, directions }, { signal }) {
      checkJourneyTimes(departAt, arriveBy);
      if (arriveBy && mode !== "transit") throw badArguments("arrive_by is for transit alone.", "Use depart_at.");
      const written = (time?: string): string | undefined =>
        time && time !== "now" ? new Date(momentOf(time, zone, now())).toISOString() : undefined;
      const json = {
        origin: waypoint(from),
        destination: waypoint(to),
        travelMode: mode.toUpperCase(),
        routingPreference: mode === "drive" ? "TRAFFIC_AWARE" : undefined,
        departureTime: written(departAt),
        arrivalTime: written(arriveBy),
        computeAlternativeRoutes: alternatives,
      };
      const url = `${google.origin("routes")}/directions/v2:computeRoutes`;
      const { routes = [] } = await post<{ routes?: Route[] }>(google, url, json, ROUTE_FIELDS, signal);
      const note = routes.length === 0 ? "No route was found. Check both places, or try another mode." : undefined;
      return { routes: routes.map((one) => describeRoute(one, zone, directions)), note };
    },
  });
}

function searchPlaces(google: Google): ServerTool {
  return tool({
    name: "search_places",
    description: 'Shops, stations and other places that match a text, such as "bakery near Gare Lille Flandres".',
    effect: "reads",
    input: {
      query: TEXT,
      near: z.string().regex(POSITION, "write it like 50.63,3.06").optional().describe('"latitude,longitude"'),
      radius_m: z.number().min(1).max(50_000).default(2000),
      open_now: z.boolean().default(false),
      details: z.boolean().default(false).describe("Add rating, hours, phone and site, which costs more"),
      limit: z.int().min(1).max(20).default(5),
      page: z.string().optional().describe("`next_page` of the same search"),
    },
    async run({ query, near, radius_m: radius, open_now: openNow, details, limit, page }, { signal }) {
      const locationBias = near && { circle: { center: positionOf(near), radius } };
      const json = { textQuery: query, locationBias, openNow, pageSize: limit, pageToken: page };
      const fields = [...PLACE_FIELDS, ...(details ? DETAIL_FIELDS : [])].map((field) => `places.${field}`);
      const url = `${google.origin("places")}/v1/places:searchText`;
      type Found = { places?: Place[]; nextPageToken?: string };
      const found = await post<Found>(google, url, json, [...fields, "nextPageToken"], signal);
      const places = (found.places ?? []).map((place) => ({
        name: place.displayName?.text,
        address: place.formattedAddress,
        latitude: place.location?.latitude ?? 0,
        longitude: place.location?.longitude ?? 0,
        place_id: place.id,
        rating: place.rating,
        open_now: place.currentOpeningHours?.openNow,
        hours: place.currentOpeningHours?.weekdayDescriptions,
        phone: place.internationalPhoneNumber,
        website: place.websiteUri,
      }));
      return { places, next_page: found.nextPageToken };
    },
  });
}

function geocode({ key, language, origin }: Google): ServerTool {
  return tool({
    name: "geocode",
    description: "The position of an address, or the address of a position.",
    effect: "reads",
    input: { address: TEXT.describe('An address, or "latitude,longitude"') },
    async run({ address }, { signal }) {
      const query = { ...(positionOf(address) ? { latlng: address.replace(/\s/g, "") } : { address }), language, key };
      const causeOf = (body: Geocoded): string => body.error_message ?? body.status;
      const found = await requestJson<Geocoded>(`${origin("maps")}/maps/api/geocode/json`, { query, signal }, causeOf);
      // This API reports most failures with HTTP 200.
      if (found.status !== "OK" && found.status !== "ZERO_RESULTS") {
        throw new TalariaError(GEOCODING_CODES[found.status] ?? "service_error", `Geocoding failed: ${causeOf(found)}`);
      }
      const results = found.results.slice(0, 5).map((result) => ({
        address: result.formatted_address,
        latitude: result.geometry.location.lat,
        longitude: result.geometry.location.lng,
        place_id: result.place_id,
        partial_match: result.partial_match,
      }));
      return { results };
    },
  });
}

function post<T>(
  { key, language }: Google,
  url: string,
  json: object,
  fields: string[],
  signal: AbortSignal,
): Promise<T> {
  const headers = { "x-goog-api-key": key, "x-goog-fieldmask": fields.join() };
  const causeOf = (body: { error?: { message?: string } }): string | undefined => body.error?.message;
  return requestJson(url, { json: { ...json, languageCode: language }, headers, signal }, causeOf);
}

function positionOf(text: string): { latitude: number; longitude: number } | undefined {
  const match = POSITION.exec(text);
  return match ? { latitude: Number(match[1]), longitude: Number(match[2]) } : undefined;
}

function waypoint(text: string): object {
  const latLng = positionOf(text);
  if (latLng) return { location: { latLng } };
  return text.startsWith("place_id:") ? { placeId: text.slice("place_id:".length).trim() } : { address: text };
}
