// The views with a drawing: the map and a search. Each also lists the same things, so that a keyboard can reach them.

import { button, code, el, memories, number, soft } from "./dom.js";
import { drawMemories, drawRegions, drawSearch, into } from "./graph.js";
import { ROUTES, row } from "./memory.js";
import { filter, go, pager, projectFilter, projectName, projectOptions } from "./place.js";
import { api } from "./server.js";

const SIZE = 80;
const UNSORTED = "-1";

export async function map({ topic, subtopic, offset, project }) {
  const [level, choices] = await Promise.all([api("graph", { topic, subtopic, offset, project }), api("choices")]);
  const up = [{ view: "map", project }, { view: "map", project, topic }];
  const trail = ["All memories", ...level.trail].map((label, at) => (at < level.trail.length ? [button(label, () => go(up[at], { keep: false })), " › "] : label));
  const region = (r) => el("button.row", { onclick: () => go(into(r)) }, el("span.count", {}, number(r.size)), r.label);
  const panel = [
    el("h2", {}, level.trail.at(-1) ?? (level.regions.length ? "Topics" : "Memories")),
    soft(memories(level.size)),
    (choices.projects.length > 0 || project) && projectFilter(choices),
    !level.trail.length && !level.regions.length && soft("Run ", code("cashew sleep"), " to sort them into topics."),
    topic === UNSORTED && soft("These came after the last sleep, or are found by their words alone, as an agent's running commentary is."),
    level.regions.map(region),
    level.memories.map((memory) => row(memory)),
    !level.regions.length && pager({ offset: Number(offset ?? 0), shown: level.memories.length, size: SIZE, total: level.size }),
  ];
  return { panel, trail, draw: () => (level.regions.length ? drawRegions : drawMemories)(level) };
}

export async function search({ q, project }) {
  const [found, choices] = await Promise.all([api("search", { q, project }), api("choices")]);
  const { results, gate } = found;
  const hit = (h) => {
    const side = h.via !== "history" && el(h.injected ? "span.count.passes" : "span.count", { title: "Relevance" }, h.relevance.toFixed(2));
    return row(h, { side, facts: [ROUTES[h.via] ?? h.via], note: h.withheld && `not injected: ${h.withheld}` });
  };
  const [given, withheld] = [results.filter((h) => h.injected), results.filter((h) => !h.injected)];
  const places = [["", `this folder (${projectName(choices.folder)})`], ["global", "no project"], ...projectOptions(choices)];
  const line = `the hook injects ${given.length ? "those above" : "none of these"} (gate ${gate})`;
  const panel = [
    el("h2", {}, results.length ? "Recalled" : "Nothing relevant"),
    soft(results.length ? "Best first, each with its relevance." : "Try other words, a name or an identifier."),
    filter("As a prompt in", "project", places),
    el("div.injected", {}, given.map(hit)),
    results.length > 0 && el("div.gate", {}, line),
    withheld.map(hit),
  ];
  return { panel, draw: () => drawSearch(found), trail: ["Ringed memories matched directly; arrows are the walk from them."] };
}
