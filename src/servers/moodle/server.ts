// The moodle server: a student's view of a Moodle site. It calls no function that submits, posts or deletes.
import type { Runtime } from "../../runtime/runtime.ts";
import type { Server } from "../kit.ts";
import { contents, courses, readFile } from "./courses.ts";
import { announcements, notifications } from "./news.ts";
import { Site, type Settings } from "./site.ts";
import { assignments, deadlines, grades } from "./work.ts";

export function open(settings: Settings, runtime: Runtime): Server {
  const site = new Site(settings, runtime);
  const makers = [courses, contents, readFile, deadlines, assignments, grades, announcements, notifications];
  return { tools: makers.map((make) => make(site, runtime)) };
}
