// A memory as a row, the changes that it can take, and plain words for Cashew's terms.

import { $, day, dotted, el, memories, plural } from "./dom.js";
import { go, projectName, visit } from "./place.js";
import { change } from "./server.js";

export const PRIVATE = "vault:private";

// How a search came to a hit.
export const ROUTES = {
  meaning: "close in meaning",
  words: "has the words",
  date: "from the period asked about",
  temporal: "said just before or after a match",
  entity: "names the same thing as a match",
  causal: "a cause or effect of a match",
  link: "linked from a matching note",
  history: "part of an earlier session",
};

export const EDGES = {
  semantic: "similar",
  temporal: "said next to it",
  entity: "names the same thing",
  causal: "cause or effect",
  link: "linked",
  derived: "one came from the other",
  supersedes: "one corrects the other",
  overrides: "one overrides the other in its project",
  tension: "in tension: they may contradict",
  compatible: "both are true",
};

const JOURNAL = {
  core: "became core, one of the best linked and most used memories",
  "not core": "is no longer core, as others are now better linked or more used",
};
export const happened = ({ action, reason }) => JOURNAL[action] ?? `${action}: ${reason}`;

export function marks(memory) {
  const names = [memory.tags.includes(PRIVATE) && "private", memory.permanent && (memory.pinned ? "pinned" : "permanent"), memory.done && "done", memory.state !== "live" && memory.state];
  return names.filter(Boolean).map((name) => el(`span.mark.${name}`, {}, name));
}

function kind({ layer, type }) {
  if (layer === "episode") return type === "observation" ? "message" : type;
  if (layer === "lesson") return `lesson: ${type}`;
  return layer === "rule" ? "rule" : type;
}

// A `bare` row stands where its kind, date and project are plain already.
export function row(memory, { side, facts = [], note, bare = false, text } = {}) {
  const origin = [memory.generated && "generated", memory.from_team && "from the team", memory.agent && `by ${memory.agent}`];
  const about = bare ? [] : [kind(memory), day(memory.time), memory.project && projectName(memory.project), ...origin];
  const element = el(
    memory.state === "live" ? "button.row" : "button.row.past",
    { onclick: () => go({ id: memory.id }) },
    side,
    el("span.text", {}, text ?? (memory.content || "(hidden)")),
    el("span.facts", {}, marks(memory), dotted(...facts, ...about)),
    note && el("span.facts.note", {}, note),
  );
  element.dataset.id = memory.id;
  return element;
}

// A message that a memory rests on. It opens in its session.
export function messageRow({ id, session, time, content }) {
  const open = () => visit({ view: "sessions", session, at: id });
  return el("button.row", { onclick: open }, el("span.text", {}, content), el("span.facts", {}, dotted(day(time), "show it in its session")));
}

const DONE = {
  forget: "Forgot",
  restore: "Restored",
  move: "Moved",
  private: "Marked private:",
  public: "No longer private:",
  pin: "Pinned",
  unpin: "Unpinned",
  done: "Closed",
  accept: "Now a rule:",
  stop: "Now a rule with a stop:",
};

export function apply(action, ids, { project, after } = {}) {
  const hint = action === "private" && !$("private").checked ? " Tick “Show private” to see what is private." : "";
  const others = (count) => (count ? `, and ${plural(count, "copy or version", "copies or versions")}` : "");
  const then = () => {
    dispatchEvent(new CustomEvent("applied", { detail: { action, ids } }));
    after?.();
  };
  return change("memories", { action, ids, project }, ({ changed, reached }) => `${DONE[action]} ${memories(changed)}${others(reached)}.${hint}`, then);
}
