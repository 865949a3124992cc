// Our servers and their settings. Every command loads this file, so a server's code comes in through `import()` alone.
import type { Runtime } from "../runtime/runtime.ts";
import type { Server } from "./kit.ts";

/** A setting `api_url` of the server `maps` is the flag `--api-url` and the variable `TALARIA_MAPS_API_URL`. */
export interface Setting {
  about: string;
  required?: true;
  default?: string;
  /** Masked wherever text leaves the process. Of a setting that may be a path, only a URL is. */
  secret?: true | "url";
}

type Values<Settings> = {
  [Name in keyof Settings]: Settings[Name] extends { required: true } | { default: string }
    ? string
    : string | undefined;
};

export interface Entry<Settings = Record<string, Setting>> {
  about: string;
  settings: Settings;
  /** `open` should return at once, and leave slow work to the tools, so that a client is never kept waiting to connect. */
  load(): Promise<{ open: (settings: NoInfer<Values<Settings>>, runtime: Runtime) => Server | Promise<Server> }>;
}

/** Checks that the settings are those which the server's `open` takes. */
function server<const Settings extends Record<string, Setting>>(entry: Entry<Settings>): Entry {
  return entry as unknown as Entry;
}

export function flagOf(setting: string): string {
  return `--${setting.replaceAll("_", "-")}`;
}

const ZONE = { about: "the time zone of results, such as Europe/Paris (default: config.yaml's, else this machine's)" };

export const SERVERS: Record<string, Entry> = {
  documents: server({
    about: "search with citations in a folder, a WebDAV folder or oCIS spaces",
    settings: {
      source: { about: "the documents: a folder, a WebDAV URL, or the address of oCIS", required: true },
      spaces: { about: "for oCIS: names of spaces with commas, or * for the personal one and every project" },
      username: { about: "the WebDAV or oCIS user" },
      password: { about: "the WebDAV password, or an oCIS app token", secret: true },
      refresh: { about: "seconds after which a call looks for changes again", default: "60" },
      embeddings_url: { about: "the base URL of an OpenAI-compatible API, for search by meaning" },
      embeddings_model: { about: "the embedding model" },
      embeddings_key: { about: "the key of that API", secret: true },
      qdrant_url: { about: "a Qdrant server to keep the vectors in" },
      qdrant_key: { about: "its API key", secret: true },
      qdrant_collection: { about: "its collection", default: "talaria_documents" },
    },
    load: () => import("./documents/server.ts"),
  }),
  gtfs: server({
    about: "departures and journeys from a GTFS feed, with real-time delays and alerts",
    settings: {
      feed: { about: "the GTFS zip: a file or a URL", required: true, secret: "url" },
      realtime: { about: "GTFS-Realtime trip updates: a file or a URL", secret: "url" },
      alerts: { about: "GTFS-Realtime alerts, if they have an address of their own", secret: "url" },
      header: { about: 'a header for those URLs, such as "x-api-key: VALUE"', secret: true },
      refresh: { about: "seconds for which the zip's copy is used before its URL is asked again", default: "21600" },
    },
    load: () => import("./gtfs/server.ts"),
  }),
  timetable: server({
    about: "the events of an iCalendar file or URL",
    settings: {
      ics: { about: "the calendar: a file, or an https or webcal URL", required: true, secret: "url" },
      zone: {
        about: "the time zone of days and results (default: the calendar's, else config.yaml's or this machine's)",
      },
      refresh: { about: "seconds for which a URL's copy is used before it is fetched again", default: "300" },
      ignore: { about: "comma-separated words: an event whose title holds one is not a class, and takes up no time" },
    },
    load: () => import("./timetable/server.ts"),
  }),
  moodle: server({
    about: "a student's courses, deadlines, grades and files on a Moodle site",
    settings: {
      url: { about: "the site's address", required: true },
      token: { about: "a web service token, or the link that single sign-on ends at", secret: true },
      username: { about: "to log in with, when there is no token" },
      password: { about: "the password of that user", secret: true },
      zone: ZONE,
    },
    load: () => import("./moodle/server.ts"),
  }),
  weather: server({
    about: "forecasts from Open-Meteo",
    settings: {
      api_key: { about: "the key of a paid plan", secret: true },
      api_url: { about: "the address of another forecast service, such as your own" },
      geocoding_url: { about: "the address of another geocoding service" },
    },
    load: () => import("./weather.ts"),
  }),
  maps: server({
    about: "routes, places and addresses from Google Maps",
    settings: {
      api_key: { about: "a key for the Routes, Places (New) and Geocoding APIs", required: true, secret: true },
      language: { about: "the language of names and directions, such as fr" },
      zone: ZONE,
      api_url: { about: "one address in place of Google's three, such as a proxy's" },
    },
    load: () => import("./maps/server.ts"),
  }),
  arkeep: server({
    about: "backups made by Arkeep",
    settings: {
      url: { about: "the Arkeep server's address", required: true },
      token: { about: "an API token, which can only read", secret: true },
      email: { about: "to log in with; an admin can also start backups and restores" },
      password: { about: "the password of that user", secret: true },
    },
    load: () => import("./arkeep.ts"),
  }),
};
