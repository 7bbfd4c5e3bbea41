// The side panel: the same things as the map, as lists that a keyboard can reach, and one memory in full.

import { api, button, code, day, el, fill, go, memories, notify, number, refresh, row, soft, $ } from "./dom.js";
import { into } from "./graph.js";

export function levelPanel(level) {
  const region = (r) => el("button.row", { onclick: () => go(into(r)) }, el("span.count", {}, number(r.size)), r.label);
  const sampled = level.memories.length && level.memories.length < level.size;
  return [
    el("h2", {}, level.trail.at(-1) ?? (level.regions.length ? "Topics" : "Memories")),
    soft(memories(level.size), sampled ? `; these are the newest ${level.memories.length}.` : "."),
    !level.trail.length && !level.regions.length && soft("Run ", code("cashew sleep"), " to sort them into topics."),
    level.regions.map(region),
    level.memories.map((memory) => row(memory)),
  ];
}

export function searchPanel({ results, gate }) {
  const hit = (h) => row(h, { side: el(h.relevance >= gate ? "span.count.passes" : "span.count", {}, h.relevance.toFixed(2)), facts: [`via ${h.via}`] });
  return [
    el("h2", {}, results.length ? "Recalled" : "Nothing relevant"),
    soft(results.length ? "Best first, each with its relevance." : "Try other words, a name or an identifier."),
    results.filter((h) => h.relevance >= gate).map(hit),
    results.length > 0 && el("div.gate", {}, `the hook injects from ${gate} up`),
    results.filter((h) => h.relevance < gate).map(hit),
  ];
}

function actions(memory, body) {
  const isPrivate = memory.tags.includes("vault:private");
  const act = async (action, text) => {
    const changed = await api(`memory/${memory.id}`, {}, { action, text });
    const hidden = action === "private" && !$("private").checked;
    if (hidden) notify("It is private now. Tick “Show private” to see it.");
    go({ id: hidden ? null : changed.id });
    refresh();
  };
  const edit = () => {
    const box = el("textarea", { value: memory.content, rows: 6, ariaLabel: "The new text" });
    fill(body, box, el("div.actions", {}, button("Save", () => act("edit", box.value)), button("Cancel", refresh)));
    box.focus();
  };
  if (memory.state === "forgotten") return memory.content && button("Restore", () => act("restore"));
  return [
    memory.state === "live" ? button("Edit", edit) : button("Restore", () => act("restore")),
    memory.permanent ? button("Unpin", () => act("unpin")) : button("Pin", () => act("pin")),
    isPrivate ? button("Unmark private", () => act("public")) : button("Mark private", () => act("private")),
    button("Forget", () => act("forget"), ".danger"),
  ];
}

export function memoryPanel({ memory, sources, neighbours, changes, history }) {
  const flags = [memory.permanent && "pinned", memory.core && "core", memory.generated && "generated", memory.agent && `by ${memory.agent}`];
  const chips = [memory.state, memory.type, memory.domain, memory.tier, ...flags, ...memory.tags.map((tag) => `#${tag}`)];
  const section = (title, items) => items.length > 0 && [el("h3", {}, title), items];
  const body = el("div", {});
  const linked = new Map();
  for (const n of neighbours) linked.set(n.memory.id, [...(linked.get(n.memory.id) ?? []), n]);
  return [
    button("← Back", () => go({ id: null })),
    memory.context && soft(memory.context),
    fill(body, el("p.content", {}, memory.content || "(purged)"), el("div.actions", {}, actions(memory, body))),
    chips.filter(Boolean).map((chip) => el("span.chip", {}, chip)),
    soft(`${memory.id} · said ${day(memory.time)} · used ${memory.access_count} times`, memory.project && ` · ${memory.project}`),
    section("Corrections", history.length > 1 ? history.map((version) => row(version)) : []),
    section("Sources", sources.slice(0, 20).map((s) => soft(`${day(s.time)} · ${s.source}`, s.ref && ` · ${s.ref}`))),
    section("Neighbours", [...linked.values()].slice(0, 20).map((links) => row(links[0].memory, { facts: links.map((n) => n.kind) }))),
    section("Changes", changes.slice(0, 20).map((c) => soft(`${day(c.time)} · ${c.action}: ${c.reason}`))),
  ];
}
