// Calling the server, and telling the user how a change went.

import { $, button, el, fill } from "./dom.js";
import { nameProjects, refresh } from "./place.js";

const NOTICE_MS = 8000;
const SLOW_MS = 700;
const REST_MS = 400; // after a change, so that a second click cannot land on what took the button's place
let noticeTimer;
let busy = false;
let slowCalls = 0;

export function notify(text) {
  fill($("notice"), text).hidden = !text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), NOTICE_MS);
}

function countSlow(step) {
  slowCalls += step;
  if (!slowCalls) $("waiting").hidden = true;
}

async function call(path, query, body) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams([...given, ["private", Number($("private").checked)]]);
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const slow = setTimeout(() => {
    fill($("waiting"), busy ? "Waiting to write. If another program is holding the brain, this can take up to a minute…" : "Loading…").hidden = false;
  }, SLOW_MS);
  countSlow(1);
  const response = await fetch(`/api/${path}?${search}`, post || {}).catch(() => null);
  clearTimeout(slow);
  countSlow(-1);
  if (!response) throw new Error("The dashboard has stopped. Run `cashew dashboard` again.");
  if (!response.headers.get("content-type")?.includes("json")) throw new Error(await response.text());
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  return { result, token: response.headers.get("cashew-undo") };
}

export async function api(path, query = {}) {
  const { result } = await call(path, query);
  if (path === "choices") nameProjects(result.names);
  return result;
}

// Also called once a view is shown, since its buttons may have been made while a change was under way.
export function setBusy(value = busy) {
  busy = value;
  for (const control of document.querySelectorAll(".changes")) control.disabled = value;
}

// A button that writes. It is off while a change is under way, and takes no notice of a double click's second half.
export function changeButton(label, act, style = "") {
  return el(`button.changes${style}`, { disabled: busy, onclick: (event) => event.detail > 1 || act() }, label);
}

// It is kept for the tab, so that Undo outlasts a reload.
export function showDone(last = JSON.parse(sessionStorage.done ?? "null")) {
  sessionStorage.done = JSON.stringify(last);
  $("done").hidden = !last;
  if (!last) return;
  const undo = last.token && changeButton("Undo", () => change("revert", { token: last.token }, () => "Undone."));
  fill($("done"), el("span", {}, last.text), undo, Object.assign(button("×", () => showDone(null), ".close"), { ariaLabel: "Close" }));
}

// `done` says what happened, and must quote no memory. `after` runs before the page is drawn again.
export async function change(path, body, done, after = () => {}) {
  setBusy(true);
  notify("");
  try {
    const { result, token } = await call(path, {}, body);
    showDone({ text: done(result), token });
    after(result);
  } catch (error) {
    notify(error.message);
  }
  refresh();
  setTimeout(() => setBusy(false), REST_MS);
}
