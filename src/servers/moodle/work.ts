// What is due, what was handed in, and the marks for it.
import * as z from "zod";
import { codeOf } from "../../runtime/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { addDays, isoDay } from "../../runtime/zones.ts";
import { tool, type ServerTool } from "../kit.ts";
import { momentOf, rangeOf } from "../times.ts";
import { enrolledCourses } from "./courses.ts";
import type { Site } from "./site.ts";
import { filesOf, plain, type File } from "./text.ts";

interface ActionEvent {
  id: number;
  name: string;
  timesort: number;
  modulename?: string;
  url?: string;
  course?: { id: number; fullname: string };
  action?: { name: string };
}

interface Assignment {
  id: number;
  name: string;
  intro?: string;
  duedate: number;
  cutoffdate: number;
  introattachments?: File[];
}

interface Submission {
  status: string;
  timemodified?: number;
}

interface Status {
  lastattempt?: {
    submission?: Submission;
    teamsubmission?: Submission;
    gradingstatus?: string;
    extensionduedate?: number;
  };
  feedback?: { gradefordisplay?: string; plugins?: { editorfields?: { text: string }[] }[] };
}

interface GradeItem {
  itemname: string | null;
  itemtype: string;
  graderaw?: number | null;
  gradeformatted?: string;
  grademax?: number;
  feedback?: string;
}

/** The most that Moodle gives at once. */
const EVENTS_PER_PAGE = 50;
const MAX_EVENTS = 200;
const MAX_STATUSES = 40;

export function deadlines(site: Site, { now }: Runtime): ServerTool {
  return tool({
    name: "deadlines",
    description:
      "What the user still has to do, soonest first: assignments, quizzes and the like. An earlier `from` shows what is overdue.",
    effect: "reads",
    input: {
      from: z.string().default("today").describe("ISO time or date"),
      to: z.string().optional().describe("Default: 30 days later"),
    },
    async run({ from, to }, { signal }) {
      const last = to ?? addDays(isoDay(momentOf(from, site.zone, now()), site.zone), 30);
      const [timesortfrom, timesortto] = rangeOf(from, last, site.zone, now()).map((at) => Math.floor(at / 1000));
      const all: ActionEvent[] = [];
      let isDone = false;
      while (!isDone && all.length < MAX_EVENTS) {
        const args = { timesortfrom, timesortto, aftereventid: all.at(-1)?.id, limitnum: EVENTS_PER_PAGE };
        const { events } = await site.call<{ events: ActionEvent[] }>(
          "core_calendar_get_action_events_by_timesort",
          args,
          signal,
        );
        all.push(...events);
        isDone = events.length < EVENTS_PER_PAGE;
      }
      const found = all.map((event) => ({
        due: site.time(event.timesort),
        name: plain(event.name),
        type: event.modulename,
        course: plain(event.course?.fullname),
        course_id: event.course?.id,
        action: plain(event.action?.name),
        url: event.url,
      }));
      return { deadlines: found, next_from: isDone ? undefined : found.at(-1)?.due };
    },
  });
}

export function assignments(site: Site): ServerTool {
  async function statusOf(assignid: number, signal: AbortSignal): Promise<object> {
    const { lastattempt, feedback } = await site.call<Status>("mod_assign_get_submission_status", { assignid }, signal);
    const submission = lastattempt?.teamsubmission ?? lastattempt?.submission;
    const comments = feedback?.plugins?.flatMap(({ editorfields = [] }) => editorfields.map(({ text }) => text));
    return {
      status: !submission || submission.status === "new" ? "not submitted" : submission.status,
      submitted: submission?.status === "submitted" ? site.time(submission.timemodified) : undefined,
      extended_to: site.time(lastattempt?.extensionduedate),
      grade: plain(feedback?.gradefordisplay),
      feedback: plain(comments?.join("")),
    };
  }

  return tool({
    name: "assignments",
    description:
      "A course's assignments, latest first, with whether each was submitted (a draft was not) and its grade.",
    effect: "reads",
    input: { course_id: z.int(), assignment_id: z.int().optional().describe("Only this one, with its instructions") },
    async run({ course_id: courseId, assignment_id: id }, { signal }) {
      type Listed = { courses: { assignments: Assignment[] }[]; warnings?: { message: string }[] };
      const listed = await site.call<Listed>("mod_assign_get_assignments", { courseids: [courseId] }, signal);
      const wanted = listed.courses.flatMap((course) => course.assignments).filter((one) => !id || one.id === id);
      const found: object[] = [];
      for (const one of wanted.sort((a, b) => b.duedate - a.duedate)) {
        found.push({
          id: one.id,
          name: plain(one.name),
          due: site.time(one.duedate),
          closes: site.time(one.cutoffdate),
          ...(found.length < MAX_STATUSES
            ? await statusOf(one.id, signal).catch(unknownStatus)
            : { status: "not looked up" }),
          ...(id && { instructions: plain(one.intro, 10_000), files: filesOf(one.introattachments) }),
        });
      }
      const warnings = [...new Set(listed.warnings?.map(({ message }) => message))];
      return { assignments: found, warnings: warnings.length > 0 ? warnings : undefined };
    },
  });
}

/** A locked assignment refuses to give its status, which must not hide the others. */
function unknownStatus(error: unknown): object {
  if (codeOf(error) !== "forbidden") throw error;
  return { status: "locked" };
}

export function grades(site: Site): ServerTool {
  async function totals(signal: AbortSignal): Promise<object[]> {
    type Overview = { grades: { courseid: number; grade: string; rawgrade: string | null }[] };
    const names = new Map((await enrolledCourses(site, signal)).map(({ id, fullname }) => [id, plain(fullname)]));
    const overview = await site.call<Overview>("gradereport_overview_get_course_grades", {}, signal);
    return overview.grades.map(({ courseid, grade, rawgrade }) => ({
      course_id: courseid,
      course: names.get(courseid),
      grade: rawgrade === null ? null : plain(grade),
    }));
  }

  async function items(courseid: number, signal: AbortSignal): Promise<object[]> {
    const args = { courseid, userid: await site.userId(signal) };
    type Report = { usergrades: { gradeitems: GradeItem[] }[] };
    const { usergrades } = await site.call<Report>("gradereport_user_get_grade_items", args, signal);
    return (usergrades[0]?.gradeitems ?? []).map((item) => ({
      name: plain(item.itemname) ?? `${item.itemtype} total`,
      grade: typeof item.graderaw === "number" ? plain(item.gradeformatted) : null,
      out_of: item.grademax,
      feedback: plain(item.feedback),
    }));
  }

  return tool({
    name: "grades",
    description: "Each grade in one course, or else the total of every course. A null grade is not yet given.",
    effect: "reads",
    input: { course_id: z.int().optional() },
    run: async ({ course_id: id }, { signal }) => ({ grades: await (id ? items(id, signal) : totals(signal)) }),
  });
}
