// Google's Routes, Places and Geocoding APIs, on one port. Like them it sends only the masked fields, and no zeros.
import { serveJson } from "./json-service.ts";

export const MAPS_KEY = "maps-key-for-tests";

const MINUTE = 60_000;
const BAKERIES = Array.from({ length: 7 }, (_, index) => ({
  id: `bakery-${index}`,
  displayName: { text: `Bakery ${index}`, languageCode: "en" },
  formattedAddress: `${index + 1} rue du Four, Lille`,
  location: { latitude: 50.63, longitude: index },
  rating: 4.5,
  currentOpeningHours: { openNow: true, weekdayDescriptions: ["Monday: 7:00 AM – 7:00 PM"] },
  internationalPhoneNumber: "+33 3 00 00 00 00",
  websiteUri: "https://bakery.example",
}));
const ROUTE_KEYS = "origin destination travelMode routingPreference departureTime arrivalTime computeAlternativeRoutes";
const SEARCH_KEYS = "textQuery locationBias openNow pageSize pageToken";
const invalid = (message) => [400, { error: { code: 400, message, status: "INVALID_ARGUMENT" } }];

export function startGoogleMaps() {
  return serveJson(({ method, path, query, headers, body }) => {
    if (path === "/maps/api/geocode/json") return [200, geocode(query)];
    const [work, keys] =
      { "/directions/v2:computeRoutes": [route, ROUTE_KEYS], "/v1/places:searchText": [search, SEARCH_KEYS] }[path] ??
      [];
    if (!work || method !== "POST") return [404, "Not Found"];
    if (headers["x-goog-api-key"] !== MAPS_KEY) return invalid("API key not valid. Please pass a valid API key.");
    if (!headers["x-goog-fieldmask"]) return invalid("FieldMask is a required parameter.");
    const request = JSON.parse(body);
    const unknown = Object.keys(request).find((key) => !`${keys} languageCode`.split(" ").includes(key));
    if (unknown) return invalid(`Invalid JSON payload received. Unknown name "${unknown}".`);
    const [status, answer] = work(request);
    return [status, status === 200 ? masked(answer, headers["x-goog-fieldmask"].split(",")) : answer];
  });
}

function masked(value, paths) {
  if (Array.isArray(value)) return value.map((item) => masked(item, paths));
  if (typeof value !== "object") return value;
  const kept = Object.entries(value).flatMap(([key, item]) => {
    const inner = paths.flatMap((path) =>
      path === "" || path === key ? "" : path.startsWith(`${key}.`) ? path.slice(key.length + 1) : [],
    );
    return inner.length > 0 && item && item.length !== 0 ? [[key, masked(item, inner)]] : [];
  });
  return Object.fromEntries(kept);
}

/** By transit: five minutes on foot, twelve on the metro, three on foot. Nothing leads to Atlantis. */
function route({ destination, travelMode, routingPreference, departureTime, arrivalTime }) {
  if (departureTime && arrivalTime) return invalid("Only one of departure_time and arrival_time can be set.");
  if (routingPreference && travelMode !== "DRIVE")
    return invalid("Routing preference cannot be set for this travel mode.");
  if (destination.address === "Atlantis") return [200, { routes: [] }];
  const step = (seconds, distanceMeters, instructions) => {
    return {
      travelMode: "WALK",
      staticDuration: `${seconds}s`,
      distanceMeters,
      navigationInstruction: { instructions },
    };
  };
  if (travelMode !== "TRANSIT") {
    const legs = [{ steps: [{ ...step(540, 4200, "Head north"), travelMode }] }];
    return [200, { routes: [{ duration: "540s", distanceMeters: 4200, description: "Bd Vauban", legs }] }];
  }
  const start = arrivalTime ? Date.parse(arrivalTime) - 22 * MINUTE : Date.parse(departureTime ?? new Date());
  const stopDetails = {
    departureStop: { name: "Fives" },
    departureTime: new Date(start + 5 * MINUTE).toISOString(),
    arrivalStop: { name: "Cormontaigne" },
    arrivalTime: new Date(start + 17 * MINUTE).toISOString(),
  };
  const transitLine = { name: "Ligne 2", nameShort: "M2", vehicle: { type: "SUBWAY" } };
  const transitDetails = { stopDetails, headsign: "Lomme", stopCount: 8, transitLine };
  const ride = { ...step(720, 5000, "Metro towards Lomme"), travelMode, transitDetails };
  const steps = [step(200, 250, "Head west"), step(100, 100, "Turn left"), ride, step(180, 0, "Take the exit")];
  return [200, { routes: [{ duration: "1200s", distanceMeters: 5350, legs: [{ steps }] }] }];
}

function search({ pageSize = 20, pageToken, ...rest }) {
  const { from, asked } = pageToken ? JSON.parse(atob(pageToken)) : { from: 0, asked: JSON.stringify(rest) };
  if (asked !== JSON.stringify(rest))
    return invalid("Request parameters for paging requests must match the initial request.");
  const all = /bakery/i.test(rest.textQuery) ? BAKERIES : [];
  const nextPageToken = from + pageSize < all.length && btoa(JSON.stringify({ from: from + pageSize, asked }));
  return [200, { places: all.slice(from, from + pageSize), nextPageToken }];
}

function geocode({ key, address, latlng }) {
  if (key !== MAPS_KEY)
    return { status: "REQUEST_DENIED", error_message: "The provided API key is invalid.", results: [] };
  if (!address && !latlng) return { status: "INVALID_REQUEST", results: [] };
  if (address === "Atlantis") return { status: "ZERO_RESULTS", results: [] };
  const geometry = { location: { lat: 50.6339, lng: 3.0487 } };
  return { status: "OK", results: [{ formatted_address: "41 Bd Vauban, 59800 Lille", place_id: "vauban", geometry }] };
}
