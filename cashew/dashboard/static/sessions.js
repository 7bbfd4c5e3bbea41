// The timeline of sessions, and one session with its exchanges and what was learned from it.

import { actions, button, card, clock, code, day, dotted, el, fill, memories, plural, section, soft } from "./dom.js";
import { row } from "./memory.js";
import { filter, go, pager, place, projectFilter, projectName, visit } from "./place.js";
import { api, change, changeButton } from "./server.js";

const FILES = 30;
const origin = ({ agent, project, branch }) => dotted(project && projectName(project), agent, branch);

export function sessionRow(session, when = day(session.ended)) {
  const open = () => (place().view === "sessions" ? go({ session: session.id, offset: null }) : visit({ view: "sessions", session: session.id }));
  const state = [session.files.length > 0 && `${plural(session.files.length, "file")} changed`, session.open.length > 0 && "left open"];
  return el(
    "button.row.session",
    { onclick: open },
    el("span.title", {}, session.title),
    session.outcome && el("span.text", {}, session.outcome),
    el("span.facts", {}, dotted(when, origin(session), ...state)),
  );
}

function finder(find = "") {
  const box = el("input", { type: "search", value: find, placeholder: "Search sessions", ariaLabel: "Search sessions" });
  const onsubmit = (event) => {
    event.preventDefault();
    go({ find: box.value.trim(), offset: null });
  };
  return el("form.finder", { onsubmit }, box);
}

async function timeline({ project, agent, offset, find }) {
  const [{ sessions, more, size }, choices] = await Promise.all([api("sessions", { project, agent, offset, find }), api("choices")]);
  const days = Map.groupBy(sessions, (session) => day(session.ended));
  const none = project || agent || find ? soft("No session fits.") : soft("None yet. ", code("cashew setup"), " connects your agents and reads their past sessions.");
  return [
    el("div.filters", {}, projectFilter(choices), filter("Agent", "agent", [["", "all"], ...choices.agents.map((name) => [name, name])]), finder(find)),
    card(
      "Sessions",
      sessions.length ? [...days].map(([date, own]) => el("div.day", {}, el("h3", {}, date), el("div", {}, own.map((session) => sessionRow(session, clock(session.ended)))))) : none,
      pager({ offset: Number(offset ?? 0), shown: sessions.length, size, more }),
    ),
  ];
}

function steps(episodes) {
  const summary = el("summary", {}, plural(episodes.length, "step"));
  const details = el("details", { ontoggle: () => details.children.length > 1 || show() }, summary);
  const show = () => fill(details, summary, episodes.map((episode) => row(episode, { bare: true, facts: [episode.type === "observation" ? "message" : episode.type] })));
  if (episodes.some(({ id }) => id === place().at)) show().open = true;
  return details;
}

// The server parses Markdown into lists of a tag and its children. Only these tags are made, with no attributes.
const TAGS = new Set("p ul ol li em strong s code pre blockquote br hr table thead tbody tr th td".split(" "));
const markup = (node) => (typeof node === "string" ? node : el(TAGS.has(node[0]) ? node[0] : /^h\d$/.test(node[0]) ? "h4" : "span", {}, node.slice(1).map(markup)));

function exchange({ prompt, steps: between, answer, parsed }) {
  const message = (style, pieces) => pieces.length > 0 && el(style, {}, pieces.map((piece) => row(piece, { bare: true, text: parsed[piece.id] && markup(parsed[piece.id]) })));
  const first = prompt[0] ?? between[0] ?? answer[0];
  return el("div.exchange", {}, soft(`${day(first.time)} ${clock(first.time)}`), message("div.prompt", prompt), between.length > 0 && steps(between), message("div.answer", answer));
}

async function one({ session, offset, at }) {
  const found = await api(`session/${encodeURIComponent(session)}`, { offset, at });
  const { card: about, statements, exchanges } = found;
  const leave = () => go({ session: null, offset: null, at: null, id: null });
  const forget = () => change("forget-session", { id: about.id }, () => "Forgot the session, and what only it had stated.", leave);
  const paragraphs = (texts) => texts.filter(Boolean).map((text) => el("p", {}, text));
  const files = about.files.slice(0, FILES).map((file) => el("span.chip", {}, file));
  return [
    actions(button("← Sessions", leave), changeButton("Forget this session", forget, ".danger")),
    card(
      about.title,
      soft(dotted(`${day(about.started)} ${clock(about.started)} to ${day(about.ended)} ${clock(about.ended)}`, origin(about))),
      section("Asked", paragraphs(about.asked)),
      section("Outcome", paragraphs([about.outcome])),
      section("Left open", paragraphs(about.open)),
      section("Ruled out", paragraphs(about.ruled_out)),
      section("Commits", paragraphs(about.commits)),
      section("Files changed", files),
      about.files.length > FILES && soft(`and ${about.files.length - FILES} more`),
      about.resume && section("Resume", paragraphs([code(about.resume)])),
    ),
    card("Learned from it", statements.length ? [soft(memories(statements.length)), statements.map((memory) => row(memory))] : soft("No fact or rule. Its messages can still be searched.")),
    card("Exchanges", exchanges.map(exchange), pager({ ...found, shown: exchanges.length }, ["Earlier", "Later"])),
  ];
}

export const sessions = async (where) => ({ page: await (where.session ? one : timeline)(where) });
