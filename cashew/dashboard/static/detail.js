// One memory in full, with what can be done to it.

import { $, actions, button, day, dotted, el, fill, plural, section, soft } from "./dom.js";
import { apply, EDGES, happened, marks, messageRow, PRIVATE, row } from "./memory.js";
import { go, link } from "./place.js";
import { change, changeButton } from "./server.js";

const LISTED = 20;
const LAYERS = {
  rule: "A rule: it is given to every session.",
  lesson: "A lesson: it was learned from sessions, and is given as such.",
  fact: "A fact: it is given when a prompt is about it.",
  episode: "A record of a session: it is given only as history.",
};
const drafts = new Map(); // unsaved edits by id, so that nothing which draws the page again discards one
const openedAs = new Map(); // by id, the state that it had when the edit began

export function startEditing(memory) {
  if (!drafts.has(memory.id)) openedAs.set(memory.id, memory.state);
  drafts.set(memory.id, drafts.get(memory.id) ?? memory.content);
}

function editor(memory, body) {
  startEditing(memory);
  const oninput = () => drafts.set(memory.id, box.value);
  const box = el("textarea", { value: drafts.get(memory.id), rows: 6, ariaLabel: "The new text", oninput });
  const saved = ({ id }) => {
    drafts.delete(memory.id);
    go({ id });
  };
  const save = () => change(`memory/${memory.id}`, { action: "edit", text: box.value, was: openedAs.get(memory.id) }, () => "Saved.", saved);
  const cancel = () => {
    drafts.delete(memory.id);
    reader(memory, body);
  };
  fill(body, box, actions(changeButton("Save", save), button("Cancel", cancel)));
  return box;
}

function controls(memory, body) {
  const offer = (label, action, style) => {
    const after = () => action === "private" && !$("private").checked && go({ id: null });
    return changeButton(label, () => apply(action, [memory.id], { after }), style);
  };
  const isLive = memory.state === "live";
  if (memory.state === "forgotten") return memory.content && offer("Restore", "restore");
  return [
    !isLive && offer("Restore", "restore"),
    isLive && memory.layer === "lesson" && offer("Accept as a rule", "accept"),
    isLive && memory.type === "commitment" && (memory.done ? offer("Reopen", "restore") : offer("Done", "done")),
    isLive && memory.layer !== "episode" && button("Edit", () => editor(memory, body).focus()),
    memory.permanent && offer(memory.pinned ? "Unpin" : "Let it fade", "unpin"),
    !memory.pinned && offer("Pin", "pin"),
    memory.tags.includes(PRIVATE) ? offer("Unmark private", "public") : offer("Mark private", "private"),
    offer("Forget", "forget", ".danger"),
  ];
}

const reader = (memory, body) => fill(body, actions(controls(memory, body)), el("p.content", {}, memory.content || "(purged)"));

export function detail({ memory, sources, neighbours, changes, history, evidence }) {
  const origin = [memory.generated && "generated", memory.from_team && "from the team", memory.agent && `by ${memory.agent}`];
  const chips = [memory.type, memory.domain, memory.tier, ...origin, ...memory.tags.map((tag) => `#${tag}`)];
  const body = el("div", {});
  (drafts.has(memory.id) ? editor : reader)(memory, body);
  const linked = [...Map.groupBy(neighbours, (n) => n.memory.id).values()];
  return [
    button("← Back", () => go({ id: null })),
    memory.context && soft(memory.context),
    body,
    el("p", {}, marks(memory), chips.filter(Boolean).map((chip) => el("span.chip", {}, chip))),
    soft(LAYERS[memory.layer], memory.core && " It is core: one of the best linked and most used."),
    soft(dotted(memory.id, `said ${day(memory.time)}`, `used ${plural(memory.access_count, "time")}`, memory.project)),
    memory.session && memory.state === "live" && link("Show it in its session", { view: "sessions", session: memory.session, at: memory.id }),
    section("It rests on", evidence.map(messageRow)),
    section("Corrections", history.length > 1 ? history.map((version) => row(version)) : []),
    section("Sources", sources.slice(0, LISTED).map((s) => soft(dotted(day(s.time), s.source, s.ref)))),
    section("Neighbours", linked.slice(0, LISTED).map((links) => row(links[0].memory, { facts: links.map(({ kind }) => EDGES[kind] ?? kind) }))),
    section("Changes", changes.slice(0, LISTED).map((what) => soft(dotted(day(what.time), happened(what))))),
  ];
}
