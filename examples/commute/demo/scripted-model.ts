// Not a language model: a script that follows the steps of the commute skill, with the values that the tools return.
import { calls } from "../../../test/fakes/model.ts";

const MINUTE = 60_000;

export const clock = (time) => time.slice(11, 16);
const before = (time, minutes) => new Date(Date.parse(time) - minutes * MINUTE).toISOString().replace(".000", "");

/** The next step, given a request of the fake model server. */
export function scriptedModel({ messages }) {
  const job = messages.find(({ role }) => role === "user").content;
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  if (!job.includes("first_class")) return "The job came without the commute skill.";
  const given = (name) => job.match(new RegExp(`^${name}: (.+)$`, "m"))[1];

  const today = new Date(job.match(/\d{4}-\d\d-\d\d/)[0]);
  const tomorrow = new Date(today.getTime() + 24 * 60 * MINUTE).toISOString().slice(0, 10);
  const name = `leave ${tomorrow}`;
  const jobs = results.shift();
  if (!jobs) return calls("cronjob", { action: "list" });
  const [, earlier] = jobs.match(new RegExp(`(\\w+) "${name}"`)) ?? [];
  if (earlier && !results.shift()) return calls("cronjob", { action: "remove", job_id: earlier });

  const [timetable, transit, weather, created] = results;
  const failure = [timetable, transit].find((result) => result && !dataOf(result));
  if (failure) return `I could not plan tomorrow's commute. ${failure}`;
  if (!timetable) return calls("mcp_hub_timetable_first_class", { day: tomorrow });
  const { event, stale, problems, cancelled, note } = dataOf(timetable);
  const doubt = stale ?? problems ?? cancelled ?? (today.getUTCDay() === 0 && note);
  if (!event) return doubt ? `I see no class tomorrow, but: ${JSON.stringify(doubt)}` : "[SILENT]";
  const lesson = `${event.title} at ${clock(event.start)}${event.location ? `, ${event.location}` : ""}`;

  const trip = { from: given("Home"), to: given("Campus"), arrive_by: before(event.start, 10), limit: 1 };
  if (!transit) return calls("mcp_hub_transit_plan_journey", trip);
  const [journey] = dataOf(transit).journeys;
  if (!journey || Date.parse(journey.departure) < Date.parse(before(event.start, 180))) {
    return `No journey arrives in good time for ${lesson}.`;
  }

  const { departure, arrival, legs } = journey;
  if (!weather) return calls("mcp_hub_weather_forecast", { place: given("Town"), from: departure, to: arrival });
  const sky = skyOf(dataOf(weather)?.hours);
  const way = wayOf(legs);
  const plan = `Tomorrow: ${lesson}.\nSet off at ${clock(departure)}: ${way}, arriving at ${clock(arrival)}.\n${sky}`;

  const prompt = `Leave now: ${way}. ${lesson}. ${sky}`;
  if (!created)
    return calls("cronjob", { action: "create", name, schedule: before(departure, 3), no_agent: true, prompt });
  return `${plan} ${created.startsWith("Created") ? "I will remind you 3 minutes before you set off." : created}`;
}

/** The JSON in a tool's result, unless it failed. */
export function dataOf(result) {
  const [json] = result.match(/^\{.*\}$/m) ?? [];
  return json && JSON.parse(json);
}

function wayOf(legs) {
  const rides = legs.filter(({ route }) => route);
  const steps = rides.map(({ mode, route, from, departure }) => `${mode} ${route} from ${from} at ${clock(departure)}`);
  return steps.join(", then ") || "on foot";
}

function skyOf(hours) {
  if (!hours) return "No forecast.";
  const wet = hours.find(({ precipitation_mm }) => precipitation_mm > 0);
  const { temperature_c, sky } = wet ?? hours[0];
  return `${temperature_c} °C and ${sky}${wet ? ": take an umbrella" : ""}.`;
}
