// Judges one link by its heartbeats, and gives each phase of connecting a deadline.
import type { DiscordSettings } from "../../config/discord.ts";

const PHASE_MS = 20_000;

export class Liveness {
  readonly #settings: () => DiscordSettings;
  readonly #giveUp: (reason: string) => void;
  #timer: NodeJS.Timeout | undefined;
  #ackAt = 0;
  #latencyMs = 0;
  #failures = 0;

  constructor(settings: () => DiscordSettings, giveUp: (reason: string) => void) {
    this.#settings = settings;
    this.#giveUp = giveUp;
    this.#expect("Discord did not say hello");
  }

  greeted(): void {
    this.#expect("Discord did not finish the login");
  }

  up(): void {
    this.#ackAt = performance.now();
    this.#probeLater();
  }

  acknowledged(latencyMs: number): void {
    this.#ackAt = performance.now();
    this.#latencyMs = latencyMs;
  }

  health(): { ok: boolean; detail: string } {
    const fault = this.#fault();
    return { ok: !fault, detail: fault ? `Connected, but ${fault}.` : `Connected, ${this.#latencyMs} ms away.` };
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #fault(): string | undefined {
    const { websocket_heartbeat_ack_max_age_seconds: maxAge, websocket_max_latency_seconds: maxLatency } =
      this.#settings();
    const age = (performance.now() - this.#ackAt) / 1000;
    if (maxAge > 0 && age > maxAge) return `no heartbeat was answered for ${Math.round(age)} s`;
    if (maxLatency > 0 && this.#latencyMs > maxLatency * 1000) return `a heartbeat took ${this.#latencyMs} ms`;
    return undefined;
  }

  #expect(reason: string): void {
    const silenceAllowed = this.#settings().websocket_heartbeat_ack_max_age_seconds * 1000;
    this.stop();
    this.#timer = setTimeout(() => this.#giveUp(reason), Math.min(PHASE_MS, silenceAllowed || PHASE_MS));
  }

  #probeLater(): void {
    const { websocket_liveness_interval_seconds: seconds, websocket_liveness_failure_threshold: threshold } =
      this.#settings();
    this.stop();
    if (seconds === 0 || threshold === 0) return;
    this.#timer = setTimeout(() => {
      const fault = this.#fault();
      this.#failures = fault ? this.#failures + 1 : 0;
      if (fault && this.#failures >= threshold) this.#giveUp(fault);
      else this.#probeLater();
    }, seconds * 1000);
  }
}
