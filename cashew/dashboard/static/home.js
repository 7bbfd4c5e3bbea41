// What matters now: the lessons, what waits for review, the rules, open commitments and recent sessions.

import { card, code, el, plural, soft } from "./dom.js";
import { lessonsCard, repeatsCard, trigger } from "./lessons.js";
import { apply, row } from "./memory.js";
import { link, projectFilter } from "./place.js";
import { api, changeButton } from "./server.js";
import { sessionRow } from "./sessions.js";

const RULES = 6;

const welcome = () =>
  el(
    "div.card.welcome",
    {},
    el("h2", {}, "Nothing here yet"),
    el("p", {}, "Give the brain something to remember, then reload this page."),
    [
      ["Let your coding agents remember as you work", "cashew setup"],
      ["Import notes or a chat export", "cashew ingest ~/notes"],
      ["Add one fact", 'cashew remember "Standup is at 09:45"'],
    ].map(([what, command]) => [el("h3", {}, what), el("p", {}, code(command))]),
  );

function waiting({ conflicts, more_conflicts, learned }) {
  const count = (text) => el("p", {}, link(text, { view: "review" }));
  return card(
    "Waiting for you",
    conflicts > 0 && count(`${more_conflicts ? "More than " : ""}${plural(conflicts, "possible conflict")} to settle`),
    learned > 0 && count(`${plural(learned, "statement")} learned from this week's sessions`),
    !(conflicts || learned) && soft("Nothing needs your review."),
  );
}

function rulesCard(rules) {
  if (!rules.length) return card("Rules", soft("None yet. State one with ", code('cashew remember --rule "…"')));
  const [first, rest] = [rules.slice(0, RULES), rules.slice(RULES)].map((part) => part.map((rule) => [row(rule), rule.triggers.map(trigger)]));
  const others = rest.length > 0 && el("details", {}, el("summary", {}, `${rest.length} more`), rest);
  return card("Rules", soft("Rules and pinned memories open every session."), first, others);
}

function commitmentsCard({ commitments, more_commitments }) {
  const one = (memory) => el("div.line", {}, row(memory), changeButton("Done", () => apply("done", [memory.id])));
  const all = more_commitments && link("All commitments", { view: "memories", type: "commitment" });
  return card("Open commitments", commitments.length ? commitments.map(one) : soft("None are open."), all);
}

export async function home({ project }) {
  const [found, choices] = await Promise.all([api("home", { project }), api("choices")]);
  if (found.empty) return { page: welcome() };
  const { rules, sessions, facts } = found;
  const recent = card(
    "Recent sessions",
    sessions.length ? [sessions.map((session) => sessionRow(session)), link("All sessions", { view: "sessions" })] : soft("None yet. ", code("cashew setup"), " connects your agents."),
  );
  const newest = facts.length > 0 && card("Newest facts", facts.map((fact) => row(fact)), link("All facts", { view: "memories", layer: "fact" }));
  return {
    page: [
      (choices.projects.length > 0 || project) && el("div.filters", {}, projectFilter(choices)),
      el("div.columns", {}, el("div", {}, lessonsCard(found.lessons), rulesCard(rules)), el("div", {}, repeatsCard(found.lessons), waiting(found), commitmentsCard(found), recent, newest)),
    ],
  };
}
