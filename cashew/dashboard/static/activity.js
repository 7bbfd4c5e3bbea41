// What has been going on: what the hook injected, growth, imports and latency.

import { card, clock, code, day, el, figures, memories, number, soft } from "./dom.js";
import { sourceName } from "./list.js";
import { row } from "./memory.js";
import { link, pager } from "./place.js";
import { api } from "./server.js";

const DAY_MS = 864e5;
const MOMENTS = { brief: "A session began", subagent: "A subagent began", tool: "A tool was used", stop: "A command was stopped", failure: "A command failed" };

function svg(tag, attributes) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
  return shape;
}

// A round number at or above the total, of which half is whole too.
function scaleTop(total) {
  const unit = 10 ** Math.floor(Math.log10(total));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((factor) => Math.round(factor * unit)).find((top) => top >= total && top % 2 === 0);
}

function growthChart(said, stored) {
  const days = Object.keys({ ...said, ...stored }).map(Date.parse).filter(Number.isFinite);
  if (!days.length) return soft("There are no memories yet.");
  const total = Object.values(stored).reduce((sum, count) => sum + count);
  const [start, end] = [Math.min(...days), Math.max(...days, Date.parse(day(Date.now())))];
  const margin = Math.max((end - start) / 30, DAY_MS); // so that a step on the first or last day can be seen
  const [first, last, top] = [start - margin, end + margin, scaleTop(total)];
  const steps = (counts) => {
    let sum = 0;
    const rises = Object.entries(counts).map(([date, count]) => `H${(100 * (Date.parse(date) - first)) / (last - first)}V${100 - (100 * (sum += count)) / top}`);
    return `M0 100${rises.join("")}H100`;
  };
  const chart = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Growth to ${memories(total)}` });
  const paths = { area: `${steps(stored)}V100Z`, grid: "M0 0H100M0 50H100M0 100H100", said: steps(said), stored: steps(stored) };
  chart.append(...Object.entries(paths).map(([name, d]) => svg("path", { class: name, d })));
  const labels = (style, texts) => el(style, {}, texts.map((text) => el("span", {}, text)));
  const dates = [...new Set([start, end])].map((time) => new Date(time).toISOString().slice(0, 10));
  const axis = Object.assign(labels("div.dates", dates), { style: `padding-inline: ${dates.length > 1 ? (100 * margin) / (last - first) - 3 : 45}%` });
  return [
    soft(`${memories(total)}: `, el("span.key.stored", {}, "by when they were stored"), el("span.key.said", {}, "by when they were first said")),
    el("div.chart", {}, labels("div.scale", [top, top / 2, 0].map(number)), chart, axis),
  ];
}

function injection({ time, kind, prompt, hits }) {
  const occasion = kind === "prompt" ? prompt && `“${prompt}”` : MOMENTS[kind];
  const hit = ([memory, relevance]) => row(memory, { side: relevance !== null && el("span.count", {}, relevance.toFixed(2)) });
  return el("div.injection", {}, el("h3", {}, `${day(time)} ${clock(time)}`), occasion ? el("p", {}, occasion) : soft("A prompt, whose words are not shown"), hits.map(hit));
}

const timing = ([name, t]) => [el("h3", {}, name), figures([[number(t.count), "calls"], [`${t.p50} ms`, "median"], [`${t.p95} ms`, "95%"], [`${t.p99} ms`, "99%"]])];
const imported = (source) => el("p", {}, link(sourceName(source), { view: "memories", source: source.root, project: null }));

export async function activity({ offset }) {
  const [{ growth, stored, injections, timings, more, size }, { sources }] = await Promise.all([api("activity", { offset }), api("choices")]);
  const [timed, imports] = [Object.entries(timings), sources.filter((source) => source.imported)];
  return {
    page: [
      card("Growth", growthChart(growth, stored)),
      card("Injected by the hook", injections.length ? injections.map(injection) : soft("Nothing yet. ", code("cashew setup"), " sets the hook up."), pager({ offset: Number(offset ?? 0), shown: injections.length, size, more })),
      imports.length > 0 && card("Imports", soft("Open one to see its memories, or to take it back."), imports.map(imported)),
      card("Latency this week", timed.length ? timed.map(timing) : soft("Timing is off. Turn it on with ", code("cashew config set metrics.enabled true"))),
    ],
  };
}
