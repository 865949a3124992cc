// From iCalendar text to its components, with dates and rules left as they were written.
import ICAL from "ical.js";
import { explain } from "../../runtime/errors.ts";
import { shorten } from "../../runtime/text.ts";
import { splitTime } from "../../runtime/zones.ts";
import { unreadable } from "./rule.ts";

type Property = [name: string, parameters: Record<string, string | undefined>, type: string, ...values: unknown[]];
export type Component = [name: string, properties: Property[], children: Component[]];

/** Outlook writes zones that hold a colon without quotes, and sometimes puts the closing quote after the time. */
const MISQUOTED_ZONE = /^([A-Z-]+(?:;VALUE=[A-Z-]+)?;TZID=)"?([^"\n;]{1,200}):(\d{8}[\dTZ,]*)"?$/gim;

// The library would refuse a whole calendar for one bad rule, and let a bad date through. We read both, event by event.
const decoders = ICAL.design.icalendar.value as Record<string, { fromICAL?: unknown }>;
for (const type of ["date", "date-time", "period", "recur"]) delete decoders[type]?.fromICAL;

/** What the file's calendars hold, as one calendar. */
export function parseComponents(written: string): Component {
  const text = unfold(written.replace(/\r+\n?/g, "\n"))
    .trim()
    .replace(/^((?:BEGIN|END):[\w-]+)[ \t]+$/gim, "$1")
    .replace(MISQUOTED_ZONE, '$1"$2":$3');
  if (!/^BEGIN:VCALENDAR/i.test(text)) {
    const found = text.startsWith("<") ? "a web page, perhaps a login" : text ? "not in iCalendar format" : "empty";
    throw unreadable(`It is ${found}. Use the calendar's ICS export or subscription link.`);
  }
  if (!/END:VCALENDAR$/i.test(text.slice(-20)))
    throw unreadable("It is cut short: it does not end with END:VCALENDAR.");
  try {
    const parsed = ICAL.parse(text) as Component | Component[];
    const calendars = (typeof parsed[0] === "string" ? [parsed] : parsed) as Component[];
    return ["vcalendar", calendars.flatMap(([, properties]) => properties), calendars.flatMap(([, , inner]) => inner)];
  } catch (error) {
    throw unreadable(`It is not valid iCalendar: ${shorten(explain(error), 200)}.`);
  }
}

export function unfold(text: string): string {
  return text.replace(/\r?\n[ \t]/g, "");
}

export function childrenOf([, , children]: Component, name: string): Component[] {
  return children.filter(([kind]) => kind === name);
}

export interface Value {
  text: string;
  parameters: Property[1];
}

/** Each value of each property of that name, but for empty ones. */
export function valuesOf([, properties]: Component, name: string): Value[] {
  return properties
    .filter(([key]) => key === name)
    .flatMap(([, parameters, , ...values]) => values.map((value) => ({ text: String(value).trim(), parameters })))
    .filter(({ text }) => text !== "");
}

export function textOf(component: Component, name: string): string {
  return valuesOf(component, name)[0]?.text ?? "";
}

/** `20270601`, `20270601T080000` or `20270601T080000Z`. */
export function parseStamp(text: string): { wall: number; isDate: boolean; isUtc: boolean } {
  const iso = text.replace(/^(\d{4})(\d\d)(\d\d)/, "$1-$2-$3").replace(/T(\d\d)(\d\d)(\d\d)/i, "T$1:$2:$3");
  const time = splitTime(iso);
  if (!time || time.offset) throw unreadable(`"${shorten(text, 40)}" is not a date or a time`);
  return { wall: time.wall, isDate: iso.length === 10, isUtc: time.offset === 0 };
}
