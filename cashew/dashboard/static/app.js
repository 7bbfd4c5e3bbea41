// Turning the address into a view.

import { activity } from "./activity.js";
import { detail } from "./detail.js";
import { $, card, el, fill, narrow } from "./dom.js";
import { clearDrawing, markOpen } from "./graph.js";
import { home } from "./home.js";
import { clearSelection, list, listKey } from "./list.js";
import { map, search } from "./map.js";
import { place, go, refresh, visit } from "./place.js";
import { review } from "./review.js";
import { api, notify, setBusy, showDone } from "./server.js";
import { sessions } from "./sessions.js";

// Each gives a `page`, or else a `panel`, a `trail` and a function to `draw`.
const VIEWS = { home, sessions, memories: list, map, search, review, activity };
const scrollers = () => [document.scrollingElement, $("page"), $("panel")];
const scrolled = new Map(); // by address: how far each scroller stood when it was left
let shown = {};
let latest = 0;

function viewOf({ view, q, topic }) {
  if (q) return "search";
  if (Object.hasOwn(VIEWS, view) && view !== "search") return view;
  return topic ? "map" : "home";
}

const failed = (error) => ({ page: card("This cannot be shown", el("p", {}, error.message)) });

function show(content, opened, where) {
  const isNew = content !== shown.content;
  const view = viewOf(where);
  $("main").dataset.view = view;
  $("stage").hidden = Boolean(content.page);
  $("page").hidden = !content.page;
  $("panel").hidden = !(opened || content.panel);
  $("panel").classList.toggle("reading", Boolean(opened));
  fill($("panel"), opened ? detail(opened) : content.panel);
  if (isNew) {
    if (where.q || document.activeElement !== $("query")) $("query").value = where.q ?? "";
    fill($("page"), content.page);
    fill($("trail"), content.trail);
    clearDrawing();
    content.draw?.();
  }
  setBusy();
  const open = opened?.memory.id;
  markOpen(open);
  for (const row of $("page").querySelectorAll(".row")) row.classList.toggle("open", Boolean(row.dataset.id) && [open, where.at].includes(row.dataset.id));
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
}

// Opening or closing a memory leaves the view behind it as it is. Anything else asks the server again.
async function render({ afresh = false, returning = false } = {}) {
  const { id, ...where } = place();
  const [key, turn, address] = [JSON.stringify(where), ++latest, location.search];
  if (afresh) shown.isStale = true;
  const isSameView = shown.key === key;
  $("main").ariaBusy = "true";
  const [content, opened] = await Promise.all([
    isSameView && shown.id !== id && !shown.isStale ? shown.content : VIEWS[viewOf(where)](where).catch(failed),
    id && api(`memory/${encodeURIComponent(id)}`).catch((error) => notify(error.message)),
  ]);
  if (turn !== latest) return;
  const [before, focused] = [shown, document.activeElement];
  const tops = scrollers().map(({ scrollTop }) => scrollTop);
  scrolled.set(before.address, tops);
  show(content, opened, where);
  shown = { content, key, id, address };
  const isOpening = opened && id !== before.id;
  const fallback = isSameView ? [tops[0], tops[1], 0] : [0, 0, 0];
  const wanted = (!isOpening && (returning || isSameView) && scrolled.get(address)) || fallback;
  if (isSameView && !id && before.id && !narrow.matches) wanted[1] = tops[1]; // the page stayed in reach meanwhile
  scrollers().forEach((scroller, at) => (scroller.scrollTop = wanted[at]));
  if (where.at && !isSameView) document.querySelector(".row.open")?.scrollIntoView({ block: "center" });
  moveFocus(focused, isOpening, !id && before.id);
  $("main").ariaBusy = "false";
}

function moveFocus(focused, isOpening, closedId) {
  const again = closedId ? `[data-id="${CSS.escape(closedId)}"]` : focused.matches("select[aria-label]") && `select[aria-label="${focused.ariaLabel}"]`;
  const holder = $("panel").hidden ? $("page") : $("panel");
  const isLost = !focused.isConnected || focused === document.body; // a button loses it when it is disabled
  if (isOpening) holder.focus({ preventScroll: true });
  else if (closedId || isLost) ((again && document.querySelector(again)) || holder).focus({ preventScroll: true });
}

// What is private leaves the screen at once, whether or not the server answers.
function togglePrivate() {
  if (!$("private").checked) {
    for (const part of ["page", "panel", "trail"]) fill($(part));
    clearDrawing();
    clearSelection();
    notify("");
    shown = { id: shown.id };
  }
  refresh();
}

function redraw() {
  shown.content?.draw?.();
  markOpen(shown.id);
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = localStorage.theme = theme;
  redraw();
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => render({ returning: true }));
addEventListener("moved", () => render());
addEventListener("changed", () => render({ afresh: true }));
addEventListener("unhandledrejection", ({ reason }) => notify(reason.message));
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input[type=search], textarea, select");
  if (event.key === "Escape" && place().id && !typing) go({ id: null });
  if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) listKey(event);
  if (event.key === "/" && !typing) {
    event.preventDefault();
    $("query").select();
    $("query").focus();
  }
});

function navigate(where) {
  shown.isStale = true;
  visit(where);
}

$("search").onsubmit = (event) => {
  event.preventDefault();
  navigate({ q: $("query").value.trim() });
};
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => navigate({ view: tab.dataset.view !== "home" && tab.dataset.view });
const dark = matchMedia("(prefers-color-scheme: dark)");
$("private").onchange = togglePrivate;
$("colour").onchange = dark.onchange = narrow.onchange = redraw;
$("theme").onclick = () => setTheme((localStorage.theme ?? (dark.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
if (localStorage.theme) setTheme(localStorage.theme);
showDone();
render();
