// What has been learned: each lesson with its evidence, triggers and record, and the repeats by week.

import { actions, card, code, day, dotted, el, plural, soft } from "./dom.js";
import { apply, messageRow, row } from "./memory.js";
import { go } from "./place.js";
import { startEditing } from "./detail.js";
import { changeButton } from "./server.js";

const SHOWN = 8;
const WEEKS = 12;
const WEEK_MS = 7 * 864e5;

export function trigger({ kind, pattern, stop, armed, fired, failed }) {
  const trial = fired > 0 && `would have fired in ${plural(fired, "session")}${kind === "command" ? `, ${failed} failed` : ""}`;
  const state = !armed && (stop ? "proposed" : "not armed");
  return el("p.soft.trigger", {}, stop ? "Stops " : "At ", code(pattern), " ", dotted(trial, state));
}

function lesson(memory) {
  const { id, sessions, given, came_back, offer, triggers, evidence } = memory;
  const record = [sessions > 0 && `came up in ${plural(sessions, "session")}`, given ? `given to ${given}, came back in ${came_back}` : "not given yet"];
  const reword = () => {
    startEditing(memory);
    go({ id });
  };
  return el(
    "div.lesson",
    {},
    row(memory, { facts: record, note: offer && `It keeps coming back. Make it a ${offer}?` }),
    triggers.map(trigger),
    evidence.length > 0 && el("details", {}, el("summary", {}, "Evidence"), evidence.map(messageRow)),
    actions(
      changeButton("Accept as a rule", () => apply("accept", [id])),
      offer === "stop" && changeButton("Accept and stop the command", () => apply("stop", [id])),
      changeButton("Reword", reword),
      changeButton("Dismiss", () => apply("forget", [id])),
    ),
  );
}

export function lessonsCard(lessons) {
  if (!lessons.length) return card("Lessons", soft("None yet. ", code("cashew lessons learn"), " has a model read your sessions."));
  const rest = lessons.slice(SHOWN);
  const others = el("details", { ontoggle: () => others.children.length > 1 || others.append(...rest.map(lesson)) }, el("summary", {}, `${rest.length} more`));
  return card("Lessons", soft("The most needed first. Sessions are given them as learned, and never as your words."), lessons.slice(0, SHOWN).map(lesson), rest.length > 0 && others);
}

export function repeatsCard(lessons) {
  const counts = Array(WEEKS).fill(0);
  for (const time of lessons.flatMap(({ repeats }) => repeats)) {
    const ago = Math.max(Math.floor((Date.now() - Date.parse(time)) / WEEK_MS), 0);
    if (ago < WEEKS) counts[WEEKS - 1 - ago] += 1;
  }
  const most = Math.max(...counts);
  const start = (at) => day(Date.now() - (WEEKS - at) * WEEK_MS);
  const bar = (count, at) => el("div", { title: `Week from ${start(at)}: ${count}` }, count > 0 && el("span", {}, String(count)), el("i", { style: `height: ${(80 * count) / most}%` }));
  const plot = [el("div.bars", { role: "img", ariaLabel: `Repeats by week: ${counts.join(", ")}` }, counts.map(bar)), el("div.dates.soft", {}, el("span", {}, start(0)), el("span", {}, "this week"))];
  return lessons.length > 0 && card("Repeats by week", soft("How often something that had come up before came up again."), most ? plot : soft(`None in the last ${WEEKS} weeks.`));
}
