// Every memory, filtered and paged, and changes to many at once.

import { $, actions, button, el, fill, memories, number, select, soft } from "./dom.js";
import { apply, PRIVATE, row } from "./memory.js";
import { filter, go, pager, projectFilter, projectOptions } from "./place.js";
import { api, change, changeButton } from "./server.js";

const SIZE = 50;
const MOST = 1000; // that one change takes
const named = (...values) => values.map((value) => [value, value]);
const selected = new Map(); // by id. It outlasts paging, but not a change of filters.
let selectedUnder;
let moveTo = "global";

export const clearSelection = () => selected.clear();
export const sourceName = ({ root }) => (root.length > 48 ? `…${root.slice(-46)}` : root);

// What a change in the panel has taken out of the list can no longer be changed along with the rest.
addEventListener("applied", ({ detail: { action, ids } }) => {
  if (action === "forget" || (action === "private" && !$("private").checked)) ids.forEach((id) => selected.delete(id));
});

export function listKey(event) {
  const boxes = [...document.querySelectorAll(".list .line input")];
  if (!boxes.length) return;
  const at = boxes.findIndex((box) => box.closest(".line").contains(document.activeElement));
  const keys = {
    j: () => boxes[Math.min(at + 1, boxes.length - 1)].focus(),
    k: () => boxes[Math.max(at - 1, 0)].focus(),
    x: () => boxes[at]?.click(),
    a: () => document.querySelector(".bulk input").click(),
    b: () => document.querySelector(".bulk .changes")?.focus(),
  };
  if (Object.hasOwn(keys, event.key)) keys[event.key]();
}

function filters(choices, { type }) {
  return el(
    "div.filters",
    {},
    filter("Layer", "layer", [["", "all"], ...named("rule", "lesson", "fact", "episode")]),
    projectFilter(choices, ["global", "none (for everywhere)"]),
    filter("Source", "source", [["", "all"], ...choices.sources.map((source) => [source.root, sourceName(source)])]),
    filter("State", "state", [["", "live"], ...named("superseded", "merged", "decayed", "forgotten", "any")]),
    filter("Tag", "tag", [["", "all"], ...named(...choices.tags)]),
    type && filter("Type", "type", [["", "all"], ...named(type)]),
  );
}

function takeBack({ root }) {
  const box = el("div", {});
  const done = ({ retired }) => `Retired ${memories(retired)}.`;
  const offer = () => fill(box, actions(button("Take back this import…", ask, ".danger")));
  const ask = async () =>
    fill(
      box,
      el("p", {}, `This retires ${memories((await api("take-back", { root })).count)} that only ${root} stated, whatever the other filters show. They remain as history.`),
      actions(button("Keep it", offer), changeButton("Take it back", () => change("take-back", { root }, done, () => go({ source: null, offset: null })), ".danger")),
    );
  return offer();
}

// Only the changes that would do something to one of the chosen memories.
function bulkActions(choices) {
  const chosen = [...selected.values()];
  const offer = (label, action, fits, style) => {
    const ids = chosen.filter(fits).map(({ id }) => id);
    return ids.length > 0 && changeButton(label, () => apply(action, ids, { after: clearSelection }), style);
  };
  return [
    offer("Forget", "forget", ({ state }) => state !== "forgotten", ".danger"),
    offer("Restore", "restore", ({ state }) => state !== "live"),
    offer("Mark private", "private", ({ tags }) => !tags.includes(PRIVATE)),
    offer("Unmark private", "public", ({ tags }) => tags.includes(PRIVATE)),
    el(
      "span.move",
      {},
      select("To", [["global", "every project"], ...projectOptions(choices)], moveTo, (value) => (moveTo = value)),
      changeButton("Move", () => apply("move", [...selected.keys()], { project: moveTo, after: clearSelection })),
    ),
  ];
}

function selectable(page, query, choices) {
  const bar = el("div.bulk", {});
  const all = el("input", { type: "checkbox", ariaLabel: "Select this page", onchange: () => choose(page.memories, all.checked) });
  const summary = el("span", {});
  const controls = el("div.actions", {});
  let last = 0;
  const boxes = page.memories.map((_, at) => {
    const onclick = ({ shiftKey, target }) => {
      const from = shiftKey ? last : at;
      last = at;
      choose(page.memories.slice(Math.min(from, at), Math.max(from, at) + 1), target.checked);
    };
    return el("input", { type: "checkbox", ariaLabel: `Select row ${at + 1}`, onclick });
  });
  const everything = async () => {
    const found = await api("memories", { ...query, limit: MOST });
    if (bar.isConnected) choose(found.memories, true);
  };

  function choose(some, on) {
    for (const memory of some) on ? selected.set(memory.id, memory) : selected.delete(memory.id);
    boxes.forEach((box, at) => (box.checked = selected.has(page.memories[at].id)));
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
    const most = Math.min(page.total, MOST);
    const wider = all.checked && selected.size < most && button(`Select ${most < page.total ? "the newest" : "all"} ${number(most)}`, everything, ".link");
    fill(summary, selected.size ? `${number(selected.size)} selected` : memories(page.total));
    fill(controls, selected.size > 0 && [wider, button("Clear", () => choose([...selected.values()], false), ".link"), bulkActions(choices)]);
  }

  choose(page.memories.filter(({ id }) => selected.has(id)), true);
  return [fill(bar, el("label.tick", {}, all, summary), controls), page.memories.map((memory, at) => el("div.line", {}, el("label.tick", {}, boxes[at]), row(memory)))];
}

export async function list({ layer, project, source, state, tag, type, offset }) {
  const query = { layer, project, source, state, tag, type };
  const [page, choices] = await Promise.all([api("memories", { ...query, offset, limit: SIZE }), api("choices")]);
  if (!page.memories.length && page.total) return list({ ...query, offset: SIZE * Math.floor((page.total - 1) / SIZE) });
  if (selectedUnder !== JSON.stringify(query)) clearSelection();
  selectedUnder = JSON.stringify(query);
  const imported = choices.sources.find(({ root, imported }) => imported && root === source);
  const paging = pager({ offset: Number(offset ?? 0), shown: page.memories.length, size: SIZE, total: page.total });
  return {
    page: [
      filters(choices, query),
      imported && takeBack(imported),
      el("section.card.list", { ariaLabel: "Memories" }, page.memories.length ? selectable(page, query, choices) : soft("No memory fits."), paging),
      page.memories.length > 0 && soft("Keys: j and k move, x ticks, a ticks the page, b goes to the changes."),
    ],
  };
}
