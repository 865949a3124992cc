// What the real-time sources say at present. A source that fails costs its data and adds a note, never the answer.
import { explain } from "../../../runtime/errors.ts";
import type { Runtime } from "../../../runtime/runtime.ts";
import { within } from "../../../runtime/time.ts";
import { isoTime } from "../../../runtime/zones.ts";
import { Fresh } from "../../fresh.ts";
import type { Feed } from "../feed/model.ts";
import { NO_UPDATES, type Updates } from "../runs.ts";
import { type Alert, type Message, parseMessage } from "./message.ts";
import { applyUpdates, STALE_SECONDS } from "./updates.ts";

const MAX_BYTES = 32 * 1024 * 1024;
const MAX_AGE_MS = 20_000;
const PATIENCE_MS = 5000;
const STALE_ALERT_SECONDS = 600;

export interface Live {
  updates: Updates;
  alerts: Alert[];
  notes: string[];
}

type Received = Message & { timestamp: number };

export class LiveSources {
  readonly #runtime: Runtime;
  readonly #sources: Fresh<Received>[];
  #applied: { feed: Feed; message: Received; updates: Updates & { unmatched: number } } | undefined;

  /** Any source may hold alerts. Trip updates come from the first that has some. */
  constructor(runtime: Runtime, locations: string[], headers: Record<string, string>) {
    this.#runtime = runtime;
    const parse = async (bytes: Buffer): Promise<Received> => {
      const message = await parseMessage(bytes);
      return { ...message, timestamp: message.timestamp ?? Math.floor(runtime.now() / 1000) };
    };
    const options = { what: "real-time feed", headers, maxBytes: MAX_BYTES, maxAgeMs: MAX_AGE_MS, parse };
    this.#sources = [...new Set(locations)].map((location) => new Fresh(runtime, { ...options, location }));
  }

  /** Data is stale when it is too old now. For a question about the past, it is stale when it was too old then. */
  async at(feed: Feed, asked: number): Promise<Live> {
    const live: Live = { updates: NO_UPDATES, alerts: [], notes: [] };
    const messages = await Promise.all(this.#sources.map((source) => read(source, live.notes)));
    for (const message of messages.filter((received) => received !== undefined)) {
      const age = Math.min(asked, this.#runtime.now() / 1000) - message.timestamp;
      const sent = (): string => isoTime(Math.min(message.timestamp, 2 ** 32) * 1000, feed.zone);
      live.alerts = live.alerts.concat(message.alerts);
      if (message.alerts.length > 0 && age > STALE_ALERT_SECONDS) live.notes.push(`The alerts date from ${sent()}.`);
      if (message.updates.length === 0 || live.updates !== NO_UPDATES) continue;
      if (age > STALE_SECONDS) {
        live.notes.push(`The real-time data is stale (${sent()}), so delays and cancellations are unknown.`);
        continue;
      }
      if (this.#applied?.feed !== feed || this.#applied.message !== message) {
        this.#applied = { feed, message, updates: applyUpdates(feed, message.updates, message.timestamp) };
      }
      const { unmatched } = (live.updates = this.#applied.updates);
      if (unmatched > message.updates.length / 2) {
        live.notes.push(`${unmatched} of ${message.updates.length} real-time updates fit no trip of this feed.`);
      }
    }
    return live;
  }
}

async function read(source: Fresh<Received>, notes: string[]): Promise<Received | undefined> {
  try {
    const copy = await within(PATIENCE_MS, source.get());
    if (!copy) notes.push("The real-time feed did not answer in time, so its delays and alerts are unknown.");
    if (copy?.stale) notes.push(copy.stale.reason);
    return copy?.value;
  } catch (error) {
    notes.push(`${explain(error)} Its delays and alerts are unknown.`);
    return undefined;
  }
}
