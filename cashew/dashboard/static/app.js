// Turning the address into a view.

import { $, api, button, fill, go, notify, place, refresh } from "./dom.js";
import { drawMemories, drawRegions, drawSearch } from "./graph.js";
import { activity, review, welcome } from "./pages.js";
import { levelPanel, memoryPanel, searchPanel } from "./panels.js";

let shown = {}; // the view that is drawn, so that opening a memory does not draw it again
let latest = 0;

async function load({ view, q, topic = "", subtopic = "" }) {
  if (view === "review" || view === "activity") return { page: { review, activity }[view](await api(view)) };
  if (q) {
    const found = await api("search", { q });
    return { panel: searchPanel(found), draw: () => drawSearch(found), trail: ["Ringed memories matched directly; arrows are the walk from them."] };
  }
  const level = await api("graph", { topic, subtopic });
  if (!level.size && !topic) return { page: welcome() };
  const up = [{}, { topic }];
  const trail = ["All memories", ...level.trail].map((label, at) =>
    at < level.trail.length ? [button(label, () => go(up[at], { keep: false })), " › "] : label,
  );
  return { panel: levelPanel(level), draw: () => (level.regions.length ? drawRegions : drawMemories)(level), trail };
}

async function render(afresh) {
  const { id, ...where } = place();
  const [key, turn] = [JSON.stringify(where), ++latest];
  if (afresh) shown.key = null;
  const [content, detail] = await Promise.all([
    shown.key === key ? shown : load(where),
    id && api(`memory/${encodeURIComponent(id)}`).catch((error) => notify(error.message)),
  ]);
  if (turn !== latest) return;
  $("stage").hidden = Boolean(content.page);
  $("page").hidden = !content.page;
  $("panel").hidden = !(detail || content.panel);
  const hadFocus = $("panel").contains(document.activeElement);
  fill($("panel"), detail ? memoryPanel(detail) : content.panel).scrollTop = 0;
  if (detail || hadFocus) $("panel").focus();
  if (content !== shown) {
    shown = { ...content, key };
    $("query").value = where.q ?? "";
    fill($("page"), content.page);
    fill($("trail"), content.trail);
    content.draw?.();
  }
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = tab.dataset.view === (where.view ?? "map") ? "page" : null;
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = localStorage.theme = theme;
}

addEventListener("popstate", () => render(false));
addEventListener("changed", () => render(true));
addEventListener("unhandledrejection", ({ reason }) => notify(reason.message));
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input[type=search], textarea");
  if (event.key === "Escape" && place().id && !typing) go({ id: null });
  if (event.key === "/" && !typing) {
    event.preventDefault();
    $("query").select();
    $("query").focus();
  }
});
$("search").onsubmit = (event) => {
  event.preventDefault();
  go({ q: $("query").value.trim() }, { keep: false });
};
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => go({ view: tab.dataset.view !== "map" && tab.dataset.view }, { keep: false });
const dark = matchMedia("(prefers-color-scheme: dark)");
$("private").onchange = $("colour").onchange = dark.onchange = refresh;
$("theme").onclick = () => {
  setTheme((localStorage.theme ?? (dark.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  refresh();
};
if (localStorage.theme) setTheme(localStorage.theme);
render(true);
