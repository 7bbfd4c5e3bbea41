// The views without a map: the welcome, review and activity.

import { api, button, code, day, el, memories, notify, number, refresh, row, soft } from "./dom.js";

const card = (title, ...children) => el("div.card", {}, el("h2", {}, title), children);
const figures = (pairs) => el("div.figures", {}, pairs.map(([value, label]) => el("div", {}, el("strong", {}, value), el("span.soft", {}, label))));

export const welcome = () =>
  el(
    "div.card.welcome",
    {},
    el("h2", {}, "Nothing here yet"),
    el("p", {}, "Give the brain something to remember, then reload this page."),
    [
      ["Import notes or a chat export", "cashew ingest ~/notes"],
      ["Add one fact", 'cashew memory add "Standup is at 09:45"'],
      ["Let Claude Code remember as you work", "cashew install claude-code"],
    ].map(([what, command]) => [el("h3", {}, what), el("p", {}, code(command))]),
  );

async function change(path, body, done) {
  await api(path, {}, body);
  notify(done);
  refresh();
}

function conflict([older, newer]) {
  const settle = (winner, loser, both) => () => change("settle", { winner: winner.id, loser: loser.id, both }, "Settled.");
  return el(
    "div.conflict",
    {},
    row(older, { facts: ["older"] }),
    row(newer, { facts: ["newer"] }),
    el("div.actions", {}, button("The newer is true", settle(newer, older)), button("The older is true", settle(older, newer)), button("Both are true", settle(older, newer, true))),
  );
}

function lastSleep(sleep, changes) {
  if (!sleep) return soft("The brain has not slept yet. ", code("cashew sleep"), " links, merges and sorts its memories.");
  const counts = { cross_links_created: "links made", dedup_nodes_merged: "merged", nodes_archived: "archived", nodes_gc_decayed: "decayed", nodes_made_permanent: "made permanent" };
  return [
    soft(`Cycle ${sleep.id}, ${day(sleep.time)}`, !sleep.report && "; it did not finish"),
    sleep.report && figures(Object.entries(counts).map(([key, label]) => [number(sleep.report[key]), label])),
    sleep.undoable && el("div.actions", {}, button("Undo this sleep", () => change("undo", { cycle: sleep.id }, "The cycle was taken back."))),
    changes.map(([c, memory]) => row(memory, { facts: [`${c.action}: ${c.reason}`] })),
  ];
}

export const review = ({ conflicts, captured, forgotten, sleep, changes }) => [
  card("Open conflicts", conflicts.length ? conflicts.map(conflict) : soft("No memories seem to contradict each other.")),
  card("Newly captured", captured.length ? captured.map((memory) => row(memory)) : soft("What is learned from sessions and chats appears here.")),
  card("The last sleep", lastSleep(sleep, changes)),
  forgotten.length > 0 && card("Forgotten or decayed", forgotten.map((memory) => row(memory))),
];

function growthChart(growth) {
  const days = Object.keys(growth);
  if (!days.length) return soft("There are no memories yet.");
  const [first, last] = [Date.parse(days[0]) - 864e5, Date.parse(days.at(-1))];
  const total = Object.values(growth).reduce((sum, count) => sum + count);
  let sum = 0;
  const points = ["0,100", ...days.map((d) => `${(100 * (Date.parse(d) - first)) / (last - first)},${100 - (97 * (sum += growth[d])) / total}`)].join(" ");
  const svg = (tag, attributes) => {
    const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
    return shape;
  };
  const chart = svg("svg", { class: "chart", viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Growth to ${memories(total)}` });
  chart.append(svg("polygon", { points: `${points} 100,100` }), svg("polyline", { points }));
  return [soft(`${memories(total)}, by when each was first said`), chart, soft(days[0], el("span.count", {}, days.at(-1)))];
}

export function activity({ growth, injections, timings }) {
  const injection = ({ time, prompt, hits }) => [
    el("h3", {}, `${day(time)} ${time.slice(11, 16)} UTC`),
    prompt && el("p", {}, `“${prompt}”`),
    hits.map(([memory, relevance]) => row(memory, { side: el("span.count", {}, relevance.toFixed(2)) })),
  ];
  const timing = ([name, t]) => [el("h3", {}, name), figures([[number(t.count), "calls"], [`${t.p50} ms`, "median"], [`${t.p95} ms`, "95%"], [`${t.p99} ms`, "99%"]])];
  const timed = Object.entries(timings);
  return [
    card("Growth", growthChart(growth)),
    card("Latency this week", timed.length ? timed.map(timing) : soft("Timing is off. Turn it on with ", code("cashew config set metrics.enabled true"))),
    card("Injected by the hook", injections.length ? injections.map(injection) : soft("Nothing yet. ", code("cashew install claude-code"), " sets the hook up.")),
  ];
}
