// What teachers and the site have said.
import * as z from "zod";
import { tool, type ServerTool } from "../kit.ts";
import { enrolledCourses } from "./courses.ts";
import type { Site } from "./site.ts";
import { filesOf, plain, type File } from "./text.ts";

interface Discussion {
  subject: string;
  message: string;
  userfullname?: string;
  created: number;
  attachments?: File[];
}

interface Notification {
  subject: string;
  smallmessage?: string;
  contexturl?: string | null;
  timecreated: number;
  read: boolean;
}

const LIMIT = z.int().min(1).max(50).default(10);
const FORUMS_AT_ONCE = 5;
/** Pinned discussions come first in any order, so a page needs room for them. */
const ROOM_FOR_PINNED = 10;
const NEWEST_FIRST = 3;

export function announcements(site: Site): ServerTool {
  return tool({
    name: "announcements",
    description: "The latest announcements of one course, or of all.",
    effect: "reads",
    input: { course_id: z.int().optional(), limit: LIMIT },
    async run({ course_id: id, limit }, { signal }) {
      const names = new Map((await enrolledCourses(site, signal)).map((course) => [course.id, plain(course.fullname)]));
      type Forum = { id: number; course: number; type: string };
      const forums = await site.call<Forum[]>("mod_forum_get_forums_by_courses", { courseids: id ? [id] : [] }, signal);

      async function postsOf({ id: forumid, course }: Forum): Promise<(Discussion & { course: number })[]> {
        const args = { forumid, sortorder: NEWEST_FIRST, page: 0, perpage: limit + ROOM_FOR_PINNED };
        const page = await site.call<{ discussions: Discussion[] }>("mod_forum_get_forum_discussions", args, signal);
        return page.discussions.map((discussion) => ({ ...discussion, course }));
      }
      const waiting = forums.filter(({ type }) => type === "news");
      const posts: (Discussion & { course: number })[] = [];
      while (waiting.length > 0)
        posts.push(...(await Promise.all(waiting.splice(0, FORUMS_AT_ONCE).map(postsOf))).flat());

      const latest = posts.sort((a, b) => b.created - a.created).slice(0, limit);
      return {
        announcements: latest.map((post) => ({
          time: site.time(post.created),
          course: names.get(post.course),
          author: post.userfullname,
          subject: plain(post.subject),
          text: plain(post.message),
          files: filesOf(post.attachments),
        })),
      };
    },
  });
}

export function notifications(site: Site): ServerTool {
  return tool({
    name: "notifications",
    description: "The user's Moodle notifications, newest first. Reading them here does not mark them as read.",
    effect: "reads",
    input: { limit: LIMIT, offset: z.int().min(0).default(0) },
    async run({ limit, offset }, { signal }) {
      const args = { useridto: 0, newestfirst: 1, limit: limit + 1, offset };
      type Page = { notifications: Notification[]; unreadcount: number };
      const page = await site.call<Page>("message_popup_get_popup_notifications", args, signal);
      return {
        unread: page.unreadcount,
        notifications: page.notifications.slice(0, limit).map((one) => ({
          time: site.time(one.timecreated),
          subject: plain(one.subject),
          text: one.smallmessage === one.subject ? undefined : plain(one.smallmessage, 500),
          url: one.contexturl || undefined,
          read: one.read,
        })),
        next_offset: page.notifications.length > limit ? offset + limit : undefined,
      };
    },
  });
}
