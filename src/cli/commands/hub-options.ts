import { InvalidArgumentError, Option } from "commander";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function jsonOption(): Option {
  return new Option("--json", "print JSON");
}

export function toolkitOption(): Option {
  return new Option("--toolkit <name>", "the toolkit").default("default");
}

/** For an option that may be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** `30d` and the like, in milliseconds. */
export function parseDuration(value: string): number {
  const [, count, unit = ""] = /^([1-9]\d{0,5})([smhd])$/.exec(value) ?? [];
  if (!count) throw new InvalidArgumentError("Give a time such as 90s, 15m, 12h or 30d.");
  return Number(count) * (UNIT_MS[unit] ?? 0);
}

export function parseCount(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError("Give a whole number from 1.");
  return Number(value);
}
