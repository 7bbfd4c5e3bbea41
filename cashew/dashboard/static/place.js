// The address holds the whole state, so that any view can be linked to and Back works.

import { button, el, number, select } from "./dom.js";

export const place = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(changes, { keep = true } = {}) {
  const entries = Object.entries({ ...(keep && place()), ...changes }).filter(([, value]) => value || value === 0);
  const search = entries.length ? `?${new URLSearchParams(entries)}` : "";
  if (search !== location.search) history.pushState(null, "", search || "/");
  dispatchEvent(new Event("moved"));
}

// To another view, in the same project.
export const visit = (where) => go({ project: place().project, ...where }, { keep: false });
export const refresh = () => dispatchEvent(new Event("changed"));
export const link = (label, where) => button(label, () => visit(where), ".link");

export const filter = (label, name, options) => select(label, options, place()[name] ?? "", (value) => go({ [name]: value, offset: null, id: null }));

let names = {}; // of the projects whose id is no address

export const nameProjects = (given) => (names = given);

export function projectName(project) {
  return Object.hasOwn(names, project) ? names[project] : project.replace(/^(commit:\w{8})\w+$/, "$1").split("/").slice(-2).join("/");
}

// Two projects may end alike, and are then named in full.
export function projectOptions({ projects }) {
  const short = projects.map(projectName);
  return projects.map((project, at) => [project, short.indexOf(short[at]) === short.lastIndexOf(short[at]) ? short[at] : project]);
}

export const projectFilter = (choices, ...more) => filter("Project", "project", [["", "all"], ...more, ...projectOptions(choices)]);

export function pager({ offset = 0, shown, size, total, more = offset + shown < total }, [before, after] = ["Newer", "Older"]) {
  if (!offset && !more) return null;
  const turn = (label, to, disabled) => el("button", { disabled, onclick: () => go({ offset: to || null, at: null, id: null }) }, label);
  const range = shown ? `${number(offset + 1)}–${number(offset + shown)}` : "none";
  const middle = el("span.soft", {}, total ? `${range} of ${number(total)}` : range);
  return el("div.pager", {}, turn(`← ${before}`, Math.max(offset - size, 0), !offset), middle, turn(`${after} →`, offset + size, !more));
}
