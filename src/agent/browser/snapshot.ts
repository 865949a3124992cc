// A page as text, from Chrome's accessibility tree, frames included.
import type { Protocol } from "devtools-protocol";
import { shorten } from "../../runtime/text.ts";
import { ignore, type Session } from "./cdp.ts";
import type { Element, Frame } from "./refs.ts";
import type { Tab } from "./tab.ts";

type Node = Protocol.Accessibility.AXNode;

const CONTROLS = new Set(
  `button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider
  spinbutton switch tab textbox treeitem DisclosureTriangle Date DateTime InputTime`.split(/\s+/),
);
/** Shown even in a short snapshot, with their text. */
const SIGNPOSTS = new Set(["heading", "alert", "alertdialog", "dialog", "status"]);
const GROUPS = new Set(["navigation", "main", "form", "table", "row", "listitem"]);
const UNSHOWN = new Set(["InlineTextBox", "LineBreak", "ListMarker"]);
const STATES = new Set(["checked", "selected", "expanded", "pressed", "disabled", "required"]);
const MAX_DEPTH = 500;
const MAX_FRAMES = 30;

interface Line {
  depth: number;
  text: string;
  isEssential: boolean;
}

/** Where in the tree a node is. */
interface Place {
  frame: Frame;
  nodes: Map<string, Node>;
  level: number;
  indent: number;
  /** The name of the nearest node that is shown, which its text would only repeat. */
  said: string;
  inSignpost: boolean;
}

export interface Snapshot {
  heading: string;
  full: string;
  /** Only controls, headings and alerts. */
  short: string;
  /** Where a key would go. */
  focused: Pick<Element, "frame" | "label">;
}

export async function takeSnapshot(tab: Tab): Promise<Snapshot> {
  const lines: Line[] = [];
  const top = await frameIn(tab.session, tab.id, "");
  let focused = { frame: top, label: "the page" };
  let frames = 0;

  async function addFrame(frame: Frame, indent: number): Promise<void> {
    const { nodes: list } = await frame.session.send("Accessibility.getFullAXTree", { frameId: frame.id });
    const nodes = new Map(list.map((node) => [node.nodeId, node]));
    const [root] = list;
    if (root && propertyOf(root, "focused")) focused = { frame, label: "the page" };
    if (root) await addChildren(root, { frame, nodes, level: 0, indent, said: "", inSignpost: false });
  }

  async function addChildren({ childIds = [] }: Node, place: Place): Promise<void> {
    for (const id of childIds) {
      const child = place.nodes.get(id);
      if (child && place.level < MAX_DEPTH) await addNode(child, { ...place, level: place.level + 1 });
    }
  }

  async function addNode(node: Node, place: Place): Promise<void> {
    const { frame, indent: depth, inSignpost } = place;
    const { backendDOMNodeId: backendNodeId = 0 } = node;
    const role = String(node.role?.value);
    const name = tidy(node.name?.value);
    const label = name ? `${role} ${JSON.stringify(shorten(name, 200))}` : role;
    if (node.ignored) return await addChildren(node, place);
    if (UNSHOWN.has(role)) return;
    if (role === "StaticText") {
      if (!place.said.includes(name)) lines.push({ depth, text: name, isEssential: inSignpost });
      return;
    }
    if (role === "Iframe")
      return frames++ < MAX_FRAMES ? await addInner(backendNodeId, place).catch(ignore) : undefined;
    if (propertyOf(node, "focused")) focused = { frame, label };

    const isControl = CONTROLS.has(role) || Boolean(propertyOf(node, "focusable"));
    const isSignpost = SIGNPOSTS.has(role);
    if (!isControl && !isSignpost && !GROUPS.has(role) && !(role === "image" && name))
      return await addChildren(node, place);
    const ref = isControl ? ` [${tab.visit.refs.add({ frame, backendNodeId, label })}]` : "";
    lines.push({ depth, text: `${label}${ref}${stateOf(node)}`, isEssential: isControl || isSignpost });
    // What a field holds is its value, which is already shown.
    if (propertyOf(node, "editable") === "plaintext") return;
    await addChildren(node, {
      ...place,
      indent: depth + 1,
      said: shorten(name, 200),
      inSignpost: inSignpost || isSignpost,
    });
  }

  async function addInner(backendNodeId: number, { frame: outer, indent: depth }: Place): Promise<void> {
    const { frameId = "" } = (await outer.session.send("DOM.describeNode", { backendNodeId })).node;
    const frame = await frameIn(tab.remoteFrames.get(frameId) ?? outer.session, frameId, outer.site);
    lines.push({ depth, text: `frame of ${frame.site}`, isEssential: true });
    await addFrame(frame, depth + 1);
  }

  tab.visit.refs.beginSnapshot();
  await addFrame(top, 0);
  const { entries, currentIndex } = await tab.session.send("Page.getNavigationHistory");
  const { url = "", title = "" } = entries[currentIndex] ?? {};
  return {
    heading: `URL: ${shorten(url, 1000)}\nTitle: ${shorten(title, 300)}`,
    full: lines.map(({ depth, text }) => `${" ".repeat(depth)}- ${text}`).join("\n"),
    short: lines.flatMap(({ text, isEssential }) => (isEssential ? [`- ${text}`] : [])).join("\n"),
    focused,
  };
}

/** A document that its parent wrote, such as `about:blank`, counts as the parent's site. */
export async function frameIn(session: Session, id: string, parentSite: string): Promise<Frame> {
  const trees = [(await session.send("Page.getFrameTree")).frameTree];
  for (const tree of trees) trees.push(...(tree.childFrames ?? []));
  const { loaderId = "", url = "" } = trees.find(({ frame }) => frame.id === id)?.frame ?? {};
  const origin = URL.parse(url)?.origin ?? "null";
  return { session, id, loaderId, site: origin === "null" ? parentSite : origin };
}

function stateOf(node: Node): string {
  const states = (node.properties ?? [])
    .filter(({ name, value }) => STATES.has(name) && String(value.value) !== "false")
    .map(({ name }) => ` (${name})`);
  const value = tidy(node.value?.value);
  return `${states.join("")}${value && `: ${JSON.stringify(shorten(value, 500))}`}`;
}

function propertyOf(node: Node, name: string): unknown {
  return node.properties?.find((property) => property.name === name)?.value.value;
}

function tidy(value: string | number | undefined): string {
  return String(value ?? "")
    .replace(/\s+/g, " ")
    .trim();
}
