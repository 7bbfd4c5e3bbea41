// Drawing with Cytoscape: topics as rings of their make-up, memories as dots, and a search hop by hop.

import { $, el, fill, narrow, number } from "./dom.js";
import { EDGES } from "./memory.js";
import { go, place } from "./place.js";

const PALETTE = ["#4e8fd1", "#e0953a", "#55ab7d", "#cf6679", "#9479cf", "#3fb0b8", "#b5a642", "#8d8d96"];
const FIXED = {
  type: ["fact", "decision", "observation", "commitment", "insight", "belief", "dream"],
  tier: ["long-term", "short-term", "working", "archival"],
  layer: ["fact", "rule", "episode"],
  domain: ["user", "ai"],
};
const HOP_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 450;
const PIE = PALETTE.flatMap((_, at) => [`pie-${at + 1}-background-color`, `pie-${at + 1}-background-size`]);
const LABEL_PX = 12;
const PHONE_DOTS = 10; // as many as can be labelled there; the list has the rest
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
  cy.fit(narrow.matches ? 6 : 45);
  if (cy.zoom() > 1.15) cy.zoom(1.15).center();
}

export function clearDrawing() {
  timers.forEach(clearTimeout);
  cy?.destroy();
  cy = null;
  fill($("legend"));
  $("graph").style.height = "";
}

export function markOpen(id) {
  cy?.nodes().removeClass("open");
  if (id) cy?.getElementById(id).addClass("open");
}

// A grid of cells that suits the drawing's shape. On a phone it grows downwards, as shrinking would shrink its labels.
function grid(count, width, height) {
  const { clientWidth, clientHeight } = $("graph");
  if (narrow.matches) return Math.max(2, Math.floor(clientWidth / width));
  return Math.max(2, Math.round(Math.sqrt((count * clientWidth * height) / (clientHeight * width))));
}

function draw(elements, layout) {
  const look = getComputedStyle($("graph"));
  const label = { color: look.color, "text-wrap": "wrap", "text-valign": "bottom", "text-margin-y": 5, "font-family": "system-ui, sans-serif" };
  const backed = { "text-background-color": look.backgroundColor, "text-background-opacity": 0.85, "text-background-padding": 2 };
  const lowest = Math.max(0, ...elements.map(({ position }) => position?.y ?? 0));
  timers.forEach(clearTimeout);
  cy?.destroy();
  $("graph").style.height = narrow.matches && layout.name === "preset" ? `${lowest + 140}px` : "";
  cy = cytoscape({
    container: $("graph"),
    elements,
    minZoom: 0.2,
    maxZoom: 3,
    userPanningEnabled: !narrow.matches, // there a finger scrolls the page
    userZoomingEnabled: !narrow.matches,
    boxSelectionEnabled: false,
    autoungrabify: narrow.matches,
    style: [
      { selector: "node", style: { width: "data(size)", height: "data(size)", "background-color": "data(colour)", ...label, ...backed } },
      { selector: "node", style: { "font-size": LABEL_PX, "text-max-width": 150, "transition-property": "opacity", "transition-duration": HOP_MS } },
      { selector: ".named, .hover, .open", style: { label: "data(label)" } },
      { selector: ".open", style: { "border-width": 4, "border-color": look.color, "font-weight": "bold" } },
      { selector: ".hover, .open", style: { "z-index": 9, "text-background-opacity": 1 } },
      { selector: ".region", style: { label: "data(label)", "font-size": narrow.matches ? LABEL_PX : 15, "text-max-width": narrow.matches ? 104 : 165, "pie-size": "100%", "pie-hole": "58%" } },
      { selector: ".region", style: Object.fromEntries(PIE.map((name, at) => [name, `data(pie${at})`])) },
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

const shortened = (text, length) => (text.length > length + 2 ? `${text.slice(0, length).replace(/ \S{0,6}$/, "")}…` : text);

function dots(memories, describe) {
  const value = (memory) => String(memory[$("colour").value]);
  const of = colours(memories.map(value));
  return memories.map((memory, at) => {
    const { size, classes, position } = describe(memory, at);
    const text = memory.content.slice(0, 200).replace(/\s+/g, " ").replace(/\S{22}(?=\S)/g, "$& ");
    return { classes, position, data: { id: memory.id, label: shortened(text, 62), size, colour: of(value(memory)), to: { id: memory.id } } };
  });
}

export const into = (region) => ({ [place().topic ? "subtopic" : "topic"]: region.id, offset: null, id: null });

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

export function drawRegions({ regions, borders }) {
  const shares = (region) => Object.entries(region.shares[$("colour").value]).sort((a, b) => b[1] - a[1]).slice(0, 8);
  const of = colours(regions.flatMap((region) => shares(region).map(([value]) => value)));
  const largest = Math.max(...regions.filter(({ id }) => id >= 0).map(({ size }) => size));
  const [width, height, widest, stagger] = narrow.matches ? [116, 124, 28, 0] : [190, 160, 58, 0.5];
  const columns = grid(regions.length, width, height);
  const nodes = byKinship(regions, borders).map((region, at) => {
    const total = shares(region).reduce((sum, [, count]) => sum + count, 0);
    const slices = PALETTE.flatMap((spare, n) => {
      const [value, count = 0] = shares(region)[n] ?? [];
      return [count ? of(value) : spare, count && (100 * count) / total];
    });
    const size = 26 + widest * Math.sqrt(Math.min(region.size / largest, 1));
    const line = Math.floor(at / columns);
    const column = line % 2 ? columns - 1 + stagger - (at % columns) : at % columns;
    const colour = getComputedStyle($("graph")).backgroundColor;
    return {
      classes: "region",
      position: { x: column * width, y: line * height },
      data: { id: `r${region.id}`, label: `${region.label}\n${number(region.size)}`, size, colour, to: into(region), ...Object.fromEntries(slices.map((value, n) => [`pie${n}`, value])) },
    };
  });
  draw([...nodes, ...borders.map(([a, b]) => ({ data: { source: `r${a}`, target: `r${b}` } }))], { name: "preset" });
}

// Label as many as there is room for, in full or in short. The others show theirs under the pointer.
function labelWhereThereIsRoom() {
  const [taken, visible, zoom] = [cy.nodes().map((node) => node.boundingBox()), cy.extent(), cy.zoom()];
  const fits = (node, text, width) => {
    const label = node.addClass("named").style({ label: text, "font-size": LABEL_PX / zoom, "text-max-width": width / zoom }).boundingBox({ includeNodes: false, includeOverlays: false });
    const own = node.position();
    const hits = (box) => box.x1 < label.x2 && label.x1 < box.x2 && box.y1 < label.y2 && label.y1 < box.y2;
    const holds = (box) => box.x1 < own.x && own.x < box.x2 && box.y1 < own.y && own.y < box.y2;
    const isCut = label.x1 < visible.x1 || label.x2 > visible.x2 || label.y2 > visible.y2;
    return !isCut && !taken.some((box) => hits(box) && !holds(box)) && taken.push(label);
  };
  cy.nodes().forEach((node) => {
    const text = node.data("label");
    if (!fits(node, text, 150) && !fits(node, shortened(text, 22), 85)) node.removeClass("named").removeStyle("label").style("text-max-width", 150 / zoom);
  });
}

export function drawMemories({ memories, edges }) {
  const drawn = narrow.matches ? memories.slice(0, PHONE_DOTS) : memories;
  const ids = new Set(drawn.map(({ id }) => id));
  const inGrid = (at) => narrow.matches && { classes: "named", position: { x: (at % 2) * 180, y: Math.floor(at / 2) * 100 } };
  const nodes = dots(drawn, (memory, at) => ({ size: 12 + 16 * memory.importance, ...inGrid(at) }));
  const links = edges.filter(({ parent, child }) => ids.has(parent) && ids.has(child)).map(({ parent, child }) => ({ data: { source: parent, target: child } }));
  if (narrow.matches) return draw([...nodes, ...links], { name: "preset" });
  const boundingBox = { x1: 0, y1: 0, w: $("graph").clientWidth, h: $("graph").clientHeight };
  draw([...nodes, ...links], { name: "cose", boundingBox, numIter: 300, idealEdgeLength: 70, nodeRepulsion: 40000, nodeOverlap: 30, componentSpacing: 50 });
  labelWhereThereIsRoom();
}

export function drawSearch({ results, passed }) {
  const hops = new Map([...passed, ...results].map((memory) => [memory.id, memory.path?.length ?? 0]));
  const steps = new Map();
  for (const hit of results) {
    hit.path.forEach((source, at) => {
      const target = hit.path[at + 1] ?? hit.id;
      hops.set(target, Math.max(hops.get(target), hops.get(source) + 1, at + 1));
      steps.set(`${source} ${target}`, { classes: "walked dark", data: { source, target, kind: EDGES[hit.via] ?? hit.via } });
    });
  }
  // A band of rows for the seeds, and one below it for each hop.
  const all = [...results, ...passed];
  const columns = Math.min(grid(all.length, 180, 125), 4);
  const positions = new Map();
  let line = 0;
  for (const hop of [...new Set(hops.values())].sort((a, b) => a - b)) {
    const band = all.filter(({ id }) => hops.get(id) === hop);
    band.forEach(({ id }, at) => {
      const inRow = Math.min(columns, band.length - at + (at % columns));
      positions.set(id, { x: ((at % columns) - (inRow - 1) / 2) * 180, y: (line + Math.floor(at / columns)) * 125 });
    });
    line += Math.ceil(band.length / columns) + 0.25;
  }
  const nodes = dots(all, ({ id, relevance }) => ({ size: 14 + 26 * (relevance ?? 0), position: positions.get(id), classes: `named dark ${hops.get(id) ? "" : "seed"}` }));
  draw([...nodes, ...steps.values()], { name: "preset" });
  const light = (element) => setTimeout(() => element.removeClass("dark"), HOP_MS * hops.get(element.data("target") ?? element.id()));
  timers = cy.elements().map(light);
}
