// From what a person calls a place to its stops.
import { distance } from "fastest-levenshtein";
import { TalariaError } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { badArguments } from "../kit.ts";
import type { Feed, Point, Stop } from "./feed/model.ts";
import { metersBetween } from "./geo.ts";
import type { Place } from "./planner/plan.ts";

/** Stops that share a name are one place when they are this close, and namesakes otherwise. */
const SAME_PLACE_METERS = 1000;
const POSITION = /^\(?\s*([+-]?\d{1,3}(?:\.\d+)?)\s*,\s*([+-]?\d{1,3}(?:\.\d+)?)\s*\)?$/;
const SHORT_FORMS = new Map(
  Object.entries({
    saint: "st",
    street: "st",
    sainte: "ste",
    avenue: "av",
    ave: "av",
    boulevard: "bd",
    blvd: "bd",
    road: "rd",
    drive: "dr",
  }),
);
const FILLERS = new Set(["the", "at", "and", "of", "de", "du", "des", "d", "la", "le", "les", "l", "et"]);
/** How well a name fits: it is the same, it has every word, or it has them but for endings and slips. */
const FIT = { same: 3, words: 2, loose: 1 };

export interface Match {
  stop: Stop;
  fit: number;
}

export function positionOf(text: string): Point | undefined {
  const match = POSITION.exec(text.trim());
  if (!match) return undefined;
  const [lat, lon] = [Number(match[1]), Number(match[2])];
  if (Math.abs(lat) > 90 || Math.abs(lon) > 180) throw badArguments(`${text} is not a latitude and a longitude.`);
  return { lat, lon };
}

export function routesAt(stop: Stop): string[] {
  const names = stop.platforms.flatMap(({ patterns }) => [...patterns].map(({ route }) => route.name));
  return [...new Set(names)].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

export class Places {
  readonly #feed: Feed;
  #names: { words: string[]; stops: Stop[] }[] | undefined;

  constructor(feed: Feed) {
    this.#feed = feed;
  }

  /** Stations, and stops that have none, best first. An id or the code on a stop's sign fits as its name does. */
  search(text: string): Match[] {
    const typed = wordsOf(text);
    const stops = [...this.#feed.stops.values()];
    this.#names ??= [...Map.groupBy(stops, ({ name }) => name)].map(([name, same]) => ({
      words: wordsOf(name),
      stops: same,
    }));
    const named = this.#names
      .map((name) => ({ name, fit: fitOf(typed, name.words) }))
      .filter(({ fit }) => fit > 0)
      .sort((a, b) => b.fit - a.fit || a.name.words.length - b.name.words.length)
      .flatMap(({ name, fit }) => name.stops.map((stop) => ({ stop: stop.station ?? stop, fit })));
    const coded = stops.filter(({ id, code }) => id === text || code === text).map((stop) => ({ stop, fit: FIT.same }));
    return [...Map.groupBy([...coded, ...named], ({ stop }) => stop).values()].map(([best]) => best!);
  }

  /** Throws unless the text is a position, an id, or a name that leaves no doubt. */
  resolve(text: string): Place {
    const byId = this.#feed.stops.get(text);
    if (byId) return placeOf([byId]);
    const position = positionOf(text);
    if (position) return { name: text, points: [position], stops: [] };

    const matches = this.search(text);
    const best = matches.filter(({ fit }) => fit === matches[0]!.fit).map(({ stop }) => stop);
    const served = best.filter((stop) => stop.platforms.some(({ patterns }) => patterns.size > 0));
    const stops = served.length > 0 ? served : best;
    const quoted = `"${shorten(text, 80)}"`;
    if (stops.length === 0) {
      const hint = "Try find_stops with one word of the name, or give latitude,longitude.";
      throw new TalariaError("unknown_stop", `No stop is called ${quoted}.`, { hint });
    }
    if (stops.every((stop) => metersBetween(stop, stops[0]!) <= SAME_PLACE_METERS)) {
      const name = wordsOf(stops[0]!.name).join();
      const namesakes = stops.filter((stop) => wordsOf(stop.name).join() === name);
      if (matches[0]!.fit === FIT.same || namesakes.length === stops.length) return placeOf(stops);
    }
    const choices = stops.slice(0, 8).map((stop) => `${stop.name} (id ${stop.id}, routes ${routesAt(stop).join(" ")})`);
    throw new TalariaError("ambiguous_stop", `${stops.length} stops fit ${quoted}: ${choices.join("; ")}.`, {
      hint: "Give the id of one.",
    });
  }
}

function placeOf(found: Stop[]): Place {
  const stops = [...new Set(found.flatMap((stop) => stop.platforms))];
  return { name: found[0]!.name, points: stops, stops };
}

function wordsOf(name: string): string[] {
  const plain = name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("œ", "oe").replaceAll("ß", "ss");
  const words = (plain.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => SHORT_FORMS.get(word) ?? word);
  const telling = words.filter((word) => !FILLERS.has(word));
  return telling.length > 0 ? telling : words;
}

function fitOf(typed: string[], words: string[]): number {
  if (typed.length === 0) return 0;
  if (typed.join("") === words.join("")) return FIT.same;
  if (typed.every((word) => words.includes(word))) return FIT.words;
  return typed.every((word) => words.some((known) => resembles(word, known))) ? FIT.loose : 0;
}

/** A number must be right: the stop at 12 is not the one at 120. */
function resembles(typed: string, known: string): boolean {
  if (/\d/.test(typed)) return typed === known;
  const slips = typed.length > 6 ? 2 : Number(typed.length > 3);
  return known.startsWith(typed) || (Math.abs(typed.length - known.length) <= slips && distance(typed, known) <= slips);
}
