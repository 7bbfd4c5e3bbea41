// Building elements. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const day = (time) => new Date(time).toLocaleDateString("sv"); // Swedish writes 2026-03-28
export const clock = (time) => new Date(time).toLocaleTimeString("sv", { timeStyle: "short" });
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const memories = (count) => plural(count, "memory", "memories");
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const narrow = matchMedia("(max-width: 760px)");

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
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
export const actions = (...buttons) => el("div.actions", {}, buttons);
export const card = (title, ...children) => el("section.card", { ariaLabel: title }, el("h2", {}, title), children);
export const section = (title, items) => items.length > 0 && [el("h3", {}, title), items];
export const figures = (pairs) => el("div.figures", {}, pairs.map(([value, label]) => el("div", {}, el("strong", {}, value), el("span.soft", {}, label))));

// Each option is a value and its label. A chosen value that is not among them may be private, so it is not named.
export function select(label, options, chosen, onchange) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, "(not listed)"]];
  const list = el("select", { ariaLabel: label, onchange: () => onchange(list.value) }, all.map(([value, text]) => el("option", { value }, text)));
  list.value = chosen;
  return el("label.choice", {}, el("span", {}, label), list);
}
