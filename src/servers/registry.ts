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

export function variableOf(name: string, setting: string): string {
  return `TALARIA_${name}_${setting}`.toUpperCase();
}

export function flagOf(setting: string): string {
  return `--${setting.replaceAll("_", "-")}`;
}

export const SERVERS: Record<string, Entry> = {
  timetable: server({
    about: "the events of an iCalendar file or URL",
    settings: {
      ics: { about: "the calendar: a file, or an https or webcal URL", required: true, secret: "url" },
      zone: { about: "the time zone of days and results (default: the calendar's, else this machine's)" },
      refresh: { about: "seconds for which a URL's copy is used before it is fetched again", default: "300" },
      ignore: { about: "comma-separated words: an event whose title holds one is not a class, and takes up no time" },
    },
    load: () => import("./timetable/server.ts"),
  }),
};
