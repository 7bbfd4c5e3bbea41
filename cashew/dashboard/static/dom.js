// Building elements and calling the server. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const day = (time) => new Date(time).toLocaleDateString("sv"); // Swedish writes 2026-03-28
export const memories = (count) => `${number(count)} ${count === 1 ? "memory" : "memories"}`;

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return parent;
}

export function el(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, children);
}

export const button = (label, onclick, style = "") => el(`button${style}`, { onclick }, label);
export const soft = (...text) => el("p.soft", {}, text);
export const code = (text) => el("code", {}, text);

let noticeTimer;
export function notify(text) {
  fill($("notice"), text).hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 6000);
}

export async function api(path, query = {}, body = null) {
  const search = new URLSearchParams({ ...query, private: Number($("private").checked) });
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}?${search}`, post || {}).catch(() => {
    throw new Error("The dashboard has stopped. Run `cashew dashboard` again.");
  });
  if (response.status === 403) throw new Error(await response.text());
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  return result;
}

// The address holds the whole state, so that any view can be linked to and Back works.
export const place = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(changes, { keep = true } = {}) {
  const entries = Object.entries({ ...(keep && place()), ...changes }).filter(([, value]) => value || value === 0);
  history.pushState(null, "", entries.length ? `?${new URLSearchParams(entries)}` : "/");
  dispatchEvent(new Event("popstate"));
}

export const refresh = () => dispatchEvent(new Event("changed"));

export function row(memory, { side, facts = [] } = {}) {
  const marks = [memory.state !== "live" && memory.state, memory.generated && "generated", memory.agent && `by ${memory.agent}`];
  const project = memory.project?.split("/").slice(-2).join("/");
  return el(
    memory.state === "live" ? "button.row" : "button.row.past",
    { onclick: () => go({ id: memory.id }) },
    side,
    el("span.text", {}, memory.content || "(hidden)"),
    el("span.facts", {}, [...facts, memory.type, day(memory.time), project, ...marks].filter(Boolean).join(" · ")),
  );
}
