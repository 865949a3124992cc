// The feed and its real-time sources, as they stand when a question is asked.
import { TalariaError } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { offsetAt } from "../../runtime/zones.ts";
import { type Copy, Fresh } from "../fresh.ts";
import { momentOf, refreshSetting } from "../times.ts";
import { dateOf, DAY, originOf } from "./feed/calendar.ts";
import { loadFeed } from "./feed/load.ts";
import type { Feed } from "./feed/model.ts";
import { Places } from "./places.ts";
import { Planner } from "./planner/plan.ts";
import { type Live, LiveSources } from "./realtime/live.ts";

const MAX_ZIP_BYTES = 256 * 1024 * 1024;

export interface Settings {
  feed: string;
  realtime: string | undefined;
  alerts: string | undefined;
  header: string | undefined;
  refresh: string;
}

interface Loaded {
  feed: Feed;
  places: Places;
  planner: Planner;
}

export interface View extends Loaded, Live {
  /** The moment asked about. */
  time: number;
  now: number;
  stale: Copy<Loaded>["stale"];
}

export class Transit {
  readonly #runtime: Runtime;
  readonly #feed: Fresh<Loaded>;
  readonly #live: LiveSources;

  constructor(settings: Settings, runtime: Runtime) {
    const headers = headersOf(settings.header, runtime);
    const maxAgeMs = refreshSetting(settings.refresh);
    const options = { what: "feed", location: settings.feed, headers, maxBytes: MAX_ZIP_BYTES, maxAgeMs };
    this.#runtime = runtime;
    this.#feed = new Fresh(runtime, { ...options, parse: prepare });
    this.#live = new LiveSources(runtime, [settings.realtime || [], settings.alerts || []].flat(), headers);
  }

  timetable(): Promise<Copy<Loaded>> {
    return this.#feed.get();
  }

  async at(when = "now"): Promise<View> {
    const { value, stale } = await this.timetable();
    const time = Math.floor(momentOf(when, value.feed.zone, this.#runtime.now()) / 1000);
    const live = await this.#live.at(value.feed, time);
    if (value.feed.warning) live.notes.push(value.feed.warning);
    return { ...value, ...live, time, now: this.#runtime.now() / 1000, stale };
  }
}

async function prepare(bytes: Buffer): Promise<Loaded> {
  const feed = await loadFeed(bytes);
  return { feed, places: new Places(feed), planner: new Planner(feed) };
}

function headersOf(header: string | undefined, { secrets }: Runtime): Record<string, string> {
  if (!header) return {};
  const [, name, value] = /^([\w-]+): *([ -~]+)$/.exec(header.trim()) ?? [];
  if (!name || !value) throw new TalariaError("bad_usage", 'The header setting must look like "x-api-key: VALUE".');
  secrets.add(value);
  return { [name]: value };
}

function dayOf(feed: Feed, time: number): number {
  return Math.floor((time + offsetAt(time * 1000, feed.zone) / 1000) / DAY);
}

/** The small hours after the last day count, as long as its trips still run. */
export function covers(feed: Feed, time: number): boolean {
  const day = dayOf(feed, time);
  return day >= feed.firstDay && (day <= feed.lastDay || time <= originOf(feed.lastDay, feed.zone) + feed.dayLength);
}

export function periodText({ firstDay, lastDay }: Feed): string {
  return `covers ${dateOf(firstDay)} to ${dateOf(lastDay)}`;
}

/** Throws for a date of which the feed knows nothing, and adds a note for one that its publisher does not vouch for. */
export function checkDate({ feed, time, notes, stale }: View): void {
  const day = dayOf(feed, time);
  if (!covers(feed, time)) {
    const hint = `Service on that date is unknown. ${stale?.reason ?? "It takes another edition of the feed."}`;
    throw new TalariaError("outside_feed", `${dateOf(day)} is outside the feed, which ${periodText(feed)}.`, { hint });
  }
  if (day < feed.reliable.first || day > feed.reliable.last) {
    notes.push(`${dateOf(day)} is outside the dates that the feed's publisher vouches for.`);
  }
}
