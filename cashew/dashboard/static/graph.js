// Drawing with Cytoscape: topics as rings of their make-up, memories as dots, and a search hop by hop.

import { $, el, fill, go, number, place } from "./dom.js";

const PALETTE = ["#4e8fd1", "#e0953a", "#55ab7d", "#cf6679", "#9479cf", "#3fb0b8", "#b5a642", "#8d8d96"];
const FIXED = {
  type: ["fact", "decision", "observation", "commitment", "insight", "belief", "dream"],
  tier: ["long-term", "short-term", "working", "archival"],
  domain: ["user", "ai"],
};
const HOP_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 450;
let cy;
let timers = [];

function colours(values) {
  const known = FIXED[$("colour").value];
  const order = [...new Set([...known, ...values])];
  const of = (value) => PALETTE[Math.min(order.indexOf(value), PALETTE.length - 1)];
  const entry = (value) => el("span", {}, el("span.dot", { style: `background:${of(value)}` }), value);
  fill($("legend"), order.filter((value) => values.includes(value)).slice(0, 12).map(entry));
  return of;
}

function frame() {
  cy.fit(30);
  if (cy.zoom() > 1.15) cy.zoom(1.15).center();
}

function draw(elements, layout) {
  const look = getComputedStyle($("graph"));
  const label = { color: look.color, "text-wrap": "wrap", "text-valign": "bottom", "text-margin-y": 5, "font-family": "system-ui, sans-serif" };
  const backed = { "text-background-color": look.backgroundColor, "text-background-opacity": 0.85, "text-background-padding": 2 };
  timers.forEach(clearTimeout);
  cy?.destroy();
  cy = cytoscape({
    container: $("graph"),
    elements,
    minZoom: 0.2,
    maxZoom: 3,
    style: [
      { selector: "node", style: { width: "data(size)", height: "data(size)", "background-color": "data(colour)", ...label, ...backed } },
      { selector: "node", style: { "font-size": 12, "text-max-width": 150, "transition-property": "opacity", "transition-duration": HOP_MS } },
      { selector: ".named, .hover", style: { label: "data(label)" } },
      { selector: ".hover", style: { "z-index": 9, "text-background-opacity": 1 } },
      { selector: ".region", style: { label: "data(label)", "font-size": 14, "text-max-width": 130, "pie-size": "100%", "pie-hole": "58%" } },
      { selector: ".seed", style: { "underlay-color": look.outlineColor, "underlay-opacity": 0.3, "underlay-padding": 7, "underlay-shape": "ellipse" } },
      { selector: "edge", style: { width: 1.3, "line-color": look.borderColor, "curve-style": "straight" } },
      { selector: ".walked", style: { width: 2, "line-color": look.outlineColor, "target-arrow-color": look.outlineColor, "target-arrow-shape": "triangle" } },
      { selector: ".walked", style: { label: "data(kind)", "font-size": 11, color: look.outlineColor, ...backed } },
      { selector: ".dark", style: { opacity: 0.12 } },
    ],
    layout: { animate: false, padding: 30, nodeDimensionsIncludeLabels: true, ...layout },
  });
  frame();
  cy.on("tap", "node", ({ target }) => go(target.data("to")));
  cy.on("mouseover mouseout", "node", ({ target, type }) => {
    target.toggleClass("hover", type === "mouseover");
    $("graph").style.cursor = type === "mouseover" ? "pointer" : "";
  });
}

function dots(memories, describe) {
  const value = (memory) => String(memory[$("colour").value]);
  const of = colours(memories.map(value));
  return memories.map((memory, at) => {
    const { size, classes, position } = describe(memory, at);
    const label = memory.content.length > 64 ? `${memory.content.slice(0, 62)}…` : memory.content;
    return { classes, position, data: { id: memory.id, label, size, colour: of(value(memory)), to: { id: memory.id } } };
  });
}

export const into = (region) => ({ [place().topic ? "subtopic" : "topic"]: region.id, id: null });

// Neighbours in meaning stand side by side, on staggered rows, so that no label ever covers another.
function byKinship(regions, borders) {
  const ordered = [];
  const visit = (region) => {
    if (ordered.includes(region)) return;
    ordered.push(region);
    const near = borders.filter((pair) => pair.includes(region.id)).flat();
    regions.filter(({ id }) => near.includes(id)).forEach(visit);
  };
  regions.forEach(visit);
  return ordered;
}

function columnsFor(count, width, height) {
  return Math.max(2, Math.round(Math.sqrt((count * $("graph").clientWidth * height) / ($("graph").clientHeight * width))));
}

export function drawRegions({ regions, borders }) {
  const shares = (region) => Object.entries(region.shares[$("colour").value]).sort((a, b) => b[1] - a[1]).slice(0, 8);
  const of = colours(regions.flatMap((region) => shares(region).map(([value]) => value)));
  const largest = Math.max(...regions.map(({ size }) => size));
  const columns = columnsFor(regions.length, 190, 185);
  const nodes = byKinship(regions, borders).map((region, at) => {
    const total = shares(region).reduce((sum, [, count]) => sum + count, 0);
    const slices = shares(region).flatMap(([value, count], n) => [
      [`pie-${n + 1}-background-color`, of(value)],
      [`pie-${n + 1}-background-size`, (100 * count) / total],
    ]);
    const line = Math.floor(at / columns);
    const column = line % 2 ? columns - 0.5 - (at % columns) : at % columns;
    const colour = getComputedStyle($("graph")).backgroundColor;
    return {
      classes: "region",
      style: Object.fromEntries(slices),
      position: { x: column * 190, y: line * 185 },
      data: { id: `r${region.id}`, label: `${region.label}\n${number(region.size)}`, size: 30 + 72 * Math.sqrt(region.size / largest), colour, to: into(region) },
    };
  });
  draw([...nodes, ...borders.map(([a, b]) => ({ data: { source: `r${a}`, target: `r${b}` } }))], { name: "preset" });
}

export function drawMemories({ memories, edges }) {
  const nodes = dots(memories, (memory) => ({ size: 12 + 16 * memory.importance }));
  const links = edges.map(({ parent, child }) => ({ data: { source: parent, target: child } }));
  const boundingBox = { x1: 0, y1: 0, w: Math.max($("graph").clientWidth, 600), h: Math.max($("graph").clientHeight, 500) };
  draw([...nodes, ...links], { name: "cose", boundingBox, idealEdgeLength: 70, nodeRepulsion: 40000, nodeOverlap: 30, componentSpacing: 50 });
  // Label as many as there is room for. The others show theirs under the pointer.
  const taken = cy.nodes().map((node) => node.boundingBox());
  cy.nodes().forEach((node) => {
    const label = node.addClass("named").boundingBox({ includeNodes: false, includeOverlays: false });
    const own = node.position();
    const hits = (box) => box.x1 < label.x2 && label.x1 < box.x2 && box.y1 < label.y2 && label.y1 < box.y2;
    const holds = (box) => box.x1 < own.x && own.x < box.x2 && box.y1 < own.y && own.y < box.y2;
    if (taken.some((box) => hits(box) && !holds(box))) node.removeClass("named");
    else taken.push(label);
  });
  frame();
}

export function drawSearch({ results, passed }) {
  const hops = new Map([...passed, ...results].map((memory) => [memory.id, memory.path?.length ?? 0]));
  const steps = new Map();
  for (const hit of results) {
    hit.path.forEach((source, at) => {
      const target = hit.path[at + 1] ?? hit.id;
      hops.set(target, Math.max(hops.get(target), hops.get(source) + 1, at + 1));
      steps.set(`${source} ${target}`, { classes: "walked dark", data: { source, target, kind: hit.via } });
    });
  }
  // A band of rows for the seeds, and one below it for each hop.
  const all = [...results, ...passed];
  const columns = Math.min(columnsFor(all.length, 190, 125), 4);
  const positions = new Map();
  let line = 0;
  for (const hop of [...new Set(hops.values())].sort((a, b) => a - b)) {
    const band = all.filter(({ id }) => hops.get(id) === hop);
    band.forEach(({ id }, at) => {
      const inRow = Math.min(columns, band.length - at + (at % columns));
      positions.set(id, { x: ((at % columns) - (inRow - 1) / 2) * 190, y: (line + Math.floor(at / columns)) * 125 });
    });
    line += Math.ceil(band.length / columns) + 0.25;
  }
  const nodes = dots(all, ({ id, relevance }) => ({ size: 14 + 26 * (relevance ?? 0), position: positions.get(id), classes: `named dark ${hops.get(id) ? "" : "seed"}` }));
  draw([...nodes, ...steps.values()], { name: "preset" });
  const light = (element) => setTimeout(() => element.removeClass("dark"), HOP_MS * hops.get(element.data("target") ?? element.id()));
  timers = cy.elements().map(light);
}
