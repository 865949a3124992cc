// Discord's ids are 64-bit numbers that begin with their time of creation.
const EPOCH = 1_420_070_400_000;

export function isAfter(id: string, other: string): boolean {
  return BigInt(id) > BigInt(other);
}

export function timeOf(id: string): number {
  return Number(BigInt(id) >> 22n) + EPOCH;
}

/** The inbox's key for a message or an interaction. */
export function keyOf(id: string): string {
  return `discord:${id}`;
}
