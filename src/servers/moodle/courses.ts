// Courses and what they hold.
import * as z from "zod";
import { readable } from "../../readable/readable.ts";
import { TalariaError } from "../../runtime/errors.ts";
import { tool, type ServerTool } from "../kit.ts";
import type { Site } from "./site.ts";
import { filesOf, plain, type File } from "./text.ts";

interface Course {
  id: number;
  fullname: string;
  shortname: string;
  enddate?: number;
  progress?: number | null;
}

interface Section {
  name: string;
  summary?: string;
  modules: {
    instance?: number;
    modname: string;
    name: string;
    description?: string;
    url?: string;
    uservisible?: boolean;
    contents?: File[];
  }[];
}

const PAGE_LENGTH = 12_000;

export async function enrolledCourses(site: Site, signal: AbortSignal): Promise<Course[]> {
  return await site.call("core_enrol_get_users_courses", { userid: await site.userId(signal) }, signal);
}

export function courses(site: Site): ServerTool {
  return tool({
    name: "courses",
    description: "The user's Moodle courses.",
    effect: "reads",
    input: {},
    async run(_args, { signal }) {
      const found = (await enrolledCourses(site, signal)).map(({ id, fullname, shortname, enddate, progress }) => ({
        id,
        name: plain(fullname),
        code: plain(shortname),
        ends: site.time(enddate),
        progress_percent: typeof progress === "number" ? Math.round(progress) : undefined,
      }));
      return { courses: found };
    },
  });
}

export function contents(site: Site): ServerTool {
  return tool({
    name: "contents",
    description: "A course's sections, with their activities and files.",
    effect: "reads",
    input: { course_id: z.int(), query: z.string().optional().describe("Only sections and items with this in a name") },
    async run({ course_id: courseid, query = "" }, { signal }) {
      const matches = (name = ""): boolean => name.toLowerCase().includes(query.toLowerCase());
      const all = await site.call<Section[]>("core_course_get_contents", { courseid }, signal);
      const sections = all.map(({ name, summary, modules }) => ({
        name: plain(name),
        summary: plain(summary, 500),
        items: modules
          .filter((item) =>
            [plain(name), plain(item.name), ...(item.contents ?? []).map((file) => file.filename)].some(matches),
          )
          .map((item) => ({
            name: plain(item.name),
            type: item.modname,
            text: plain(item.description, 500),
            assignment_id: item.modname === "assign" ? item.instance : undefined,
            locked: item.uservisible === false || undefined,
            url: item.contents?.length ? undefined : item.url,
            files: filesOf(item.contents),
          })),
      }));
      return { sections: sections.filter(({ items, summary }) => items.length > 0 || (summary && !query)) };
    },
  });
}

export function readFile(site: Site): ServerTool {
  /** Kept for its later pages. */
  let last: { url: string; text: string } | undefined;

  async function textOf(url: string, signal: AbortSignal): Promise<string> {
    const { bytes, mediaType } = await site.file(url, signal);
    const found = await readable(bytes, mediaType, { url, signal, isWhole: true });
    if (found?.text.trim()) return found.text;
    throw new TalariaError("unreadable", `This file (${mediaType}) has no text that can be read.`);
  }

  return tool({
    name: "read_file",
    description: "The text of a course file or page.",
    effect: "reads",
    input: { url: z.string().describe("A file's `url`, as another tool gave it"), offset: z.int().min(0).default(0) },
    async run({ url, offset }, { signal }) {
      const text = offset > 0 && last?.url === url ? last.text : await textOf(url, signal);
      last = { url, text };
      const end = offset + PAGE_LENGTH;
      const more = end < text.length ? { next_offset: end, length: text.length } : {};
      return { text: text.slice(offset, end).toWellFormed(), ...more };
    },
  });
}
