// What each browser tool does.
import * as z from "zod";
import { amount, choice, flag, text } from "../../config/fields.ts";
import { checkedAddresses, webUrl } from "../../http/guarded-fetch.ts";
import { codeOf, TalariaError } from "../../runtime/errors.ts";
import type { JsonObject } from "../../runtime/json.ts";
import { parseArguments } from "../arguments.ts";
import { saveFile } from "../saved-files.ts";
import type { Ruling, ToolResult } from "../tool.ts";
import type { Turn } from "../turn.ts";
import { excerpt } from "../web/excerpt.ts";
import type { Browser } from "./browser.ts";
import { ignore } from "./cdp.ts";
import * as input from "./input.ts";
import type { Element } from "./refs.ts";
import { callOn, evaluate, MARK, SCROLL, UNMARK } from "./scripts.ts";
import { takeSnapshot } from "./snapshot.ts";
import type { Visit } from "./visit.ts";

const MAX_CHARACTERS = 15_000;
/** A page this short is always shown in full. */
const SMALL_PAGE = 4000;
const MAX_MARKS = 500;

export interface Step {
  browser: Browser;
  visit: Visit;
  turn: Turn;
  args: JsonObject;
  signal: AbortSignal;
}

export const actions = { navigate, snapshot, click, type, press, scroll, back, vision };

async function navigate(step: Step): Promise<ToolResult> {
  const { browser, visit, turn, signal } = step;
  const url = webUrl(parseArguments(z.object({ url: text }), step.args).url.trim());
  await checkedAddresses(url, visit.reach);
  const chrome = await browser.chromeAt(turn.config.browser.cdp_url ?? "");
  await visit.closeTabs(1);
  const { session } = visit.tabs[0] ?? (await chrome.newTab(visit));
  signal.throwIfAborted();
  const { errorText, isDownload } = await session.send("Page.navigate", { url: url.href });
  if (isDownload) throw new TalariaError("not_a_page", "That is a file, not a page.", { hint: "Try web_extract." });
  if (errorText) throw new TalariaError("not_loaded", `The page did not load (${errorText}).`);
  return await outcome(step);
}

async function snapshot(step: Step): Promise<ToolResult> {
  const Arguments = z.object({ full: flag.default(false), offset: amount.transform(Math.floor).default(0) });
  const { full, offset } = parseArguments(Arguments, step.args);
  return await show(step, full, offset);
}

async function click(step: Step): Promise<ToolResult> {
  return await act(step, step.visit.refs.find(step.args.ref), input.click);
}

async function type(step: Step): Promise<ToolResult> {
  const given = parseArguments(z.object({ text }), step.args);
  return await act(step, step.visit.refs.find(step.args.ref), (element) => input.type(element, given.text));
}

async function press(step: Step): Promise<ToolResult> {
  const key = input.keyNamed(String(step.args.key));
  const { tab } = step.visit;
  return await act(step, (await takeSnapshot(tab)).focused, () => input.press(tab.session, key));
}

async function scroll({ visit, args, signal }: Step): Promise<ToolResult> {
  const { direction } = parseArguments(z.object({ direction: choice(["up", "down"]) }), args);
  const share = await evaluate(visit.tab, `(${SCROLL})(${direction === "up" ? -1 : 1})`);
  await visit.settle(signal);
  return { text: `Scrolled to ${String(share)}% of the way down.` };
}

async function back(step: Step): Promise<ToolResult> {
  const { tab, tabs } = step.visit;
  const { entries, currentIndex } = await tab.session.send("Page.getNavigationHistory");
  const earlier = entries[currentIndex - 1];
  if (earlier?.url.startsWith("http")) await tab.session.send("Page.navigateToHistoryEntry", { entryId: earlier.id });
  else if (tabs.length > 1) await tab.close();
  else throw new TalariaError("no_history", "There is no earlier page.");
  return await outcome(step);
}

async function vision({ visit, turn, args }: Step): Promise<ToolResult> {
  const { question, annotate } = parseArguments(z.object({ question: text, annotate: flag.default(false) }), args);
  const { tab, refs } = visit;
  // A tab that a page opened shares its window, where only the front one is drawn.
  if (visit.tabs.length > 1) await tab.session.send("Page.bringToFront");
  if (annotate) await takeSnapshot(tab);
  const marked = annotate ? [...refs.elements].slice(0, MAX_MARKS) : [];
  await Promise.all(marked.map(([ref, element]) => callOn(element, MARK, ref).catch(ignore)));
  const { data } = await tab.session.send("Page.captureScreenshot", { format: "png" });
  for (const frame of new Set(marked.map(([, element]) => element.frame))) await evaluate(frame, UNMARK).catch(ignore);
  const path = await saveFile(turn.runtime.home, "screenshot.png", Buffer.from(data, "base64"));
  return {
    text: `Question: ${question}\nTo send this screenshot, write the line MEDIA:${path}`,
    images: [{ path, mediaType: "image/png" }],
  };
}

/** The site is that of the element's own frame: a page that embeds another site gives no right to act there. */
export async function judge({ visit, turn, args }: Step, action: keyof typeof actions): Promise<Ruling> {
  visit.judgedSite = undefined;
  const { tab } = visit;
  if (action === "press") input.keyNamed(String(args.key));
  const { frame, label } = action === "press" ? (await takeSnapshot(tab)).focused : visit.refs.find(args.ref);
  if (!frame.site) return { verdict: "block", reason: "this page belongs to no site. Open one with browser_navigate." };
  visit.judgedSite = frame.site;
  if (visit.allowed.has(allowanceOf(turn, frame.site))) return { verdict: "allow" };
  const covers = "clicking and typing on this site as you, until the page is closed";
  return {
    verdict: "ask",
    grant: `browser:${frame.site}`,
    details: { action, site: frame.site, element: label, covers },
  };
}

/** The page may have changed while the person was being asked. */
async function act<Target extends Pick<Element, "frame">>(
  step: Step,
  target: Target,
  give: (target: Target) => Promise<void>,
): Promise<ToolResult> {
  const { visit, turn } = step;
  const { judgedSite } = visit;
  visit.judgedSite = undefined;
  if (target.frame.site !== judgedSite) throw new TalariaError("not_done", "Nothing was done: the page has changed.");
  visit.allowed.add(allowanceOf(turn, judgedSite));
  visit.isActing = true;
  await give(target).catch((error: unknown) => {
    // A click may close its own window or frame, which then never answers.
    if (codeOf(error) !== "page_closed") throw error;
  });
  return await outcome(step);
}

function allowanceOf({ origin }: Turn, site: string): string {
  return `${origin.from.id} ${site}`;
}

async function outcome(step: Step): Promise<ToolResult> {
  await step.visit.settle(step.signal);
  return await show(step, false, 0);
}

async function show({ visit, turn }: Step, wantsFull: boolean, offset: number): Promise<ToolResult> {
  const { heading, full, short } = await takeSnapshot(visit.tab);
  const isFull = wantsFull || full.length <= SMALL_PAGE;
  const body = excerpt(isFull ? full : short, offset, MAX_CHARACTERS, turn.runtime.secrets);
  return { text: `${heading}\n${body}${isFull ? "" : "\n[For the page's text, call browser_snapshot with full.]"}` };
}
