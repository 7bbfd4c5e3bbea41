// What waits for the user's word: conflicts, new captures, the last sleep, and their own changes to take back.

import { actions, card, clock, code, day, el, figures, memories, number, soft } from "./dom.js";
import { happened, row } from "./memory.js";
import { link, projectFilter } from "./place.js";
import { api, change, changeButton } from "./server.js";

const SLEEP_COUNTS = { cross_links_created: "links made", dedup_nodes_merged: "merged", nodes_archived: "archived", nodes_gc_decayed: "decayed", nodes_erased: "erased", nodes_made_permanent: "made permanent" };

function conflict([older, newer]) {
  const settle = (label, winner, loser, both) => changeButton(label, () => change("settle", { winner: winner.id, loser: loser.id, both }, () => `Settled: ${label.toLowerCase()}.`));
  const side = (age, memory, other) => el("div", {}, row(memory, { facts: [age] }), actions(settle(`The ${age} is true`, memory, other)));
  return el("div.conflict", {}, side("older", older, newer), side("newer", newer, older), actions(settle("Both are true", older, newer, true)));
}

function lastSleep(sleep, changes) {
  if (!sleep) return soft("The brain has not slept yet. ", code("cashew sleep"), " links, merges and sorts its memories.");
  return [
    soft(`Cycle ${sleep.id}, ${day(sleep.time)}`, !sleep.report && "; it did not finish"),
    sleep.report && figures(Object.entries(SLEEP_COUNTS).map(([key, label]) => [number(sleep.report[key] ?? 0), label])),
    sleep.undoable && actions(changeButton("Undo this sleep", () => change("undo", { cycle: sleep.id }, (cycle) => `Sleep cycle ${cycle} was taken back.`))),
    changes.map(([what, memory]) => row(memory, { facts: [happened(what)] })),
  ];
}

const undoable = ({ id, kind, time }) => el("div.line", {}, el("p.wide", {}, `${day(time)} ${clock(time)}: ${kind}`), changeButton("Take back", () => change("revert", { token: id }, () => "Undone.")));

function forgottenSession({ id, title, ended }) {
  return el("div.line", {}, el("p.wide", {}, `${day(ended)}: ${title}`), changeButton("Bring back", () => change("restore-session", { id }, () => "The session is back.")));
}

export async function review({ project }) {
  const [found, choices] = await Promise.all([api("review", { project }), api("choices")]);
  const { conflicts, captured, forgotten, forgotten_total, sleep, changes, acts, sessions } = found;
  const all = (state) => link(`All that are ${state}`, { view: "memories", state });
  return {
    page: [
      (choices.projects.length > 0 || project) && el("div.filters", {}, projectFilter(choices)),
      card("Open conflicts", conflicts.length ? conflicts.map(conflict) : soft("No memories seem to contradict each other.")),
      card("Newly captured", captured.length ? captured.map((memory) => row(memory)) : soft("What is learned from sessions and chats appears here.")),
      card("The last sleep", lastSleep(sleep, changes)),
      acts.length > 0 && card("Your changes", acts.map(undoable)),
      sessions.length > 0 && card("Forgotten sessions", sessions.map(forgottenSession)),
      forgotten.length > 0 && card("Forgotten or decayed", soft(memories(forgotten_total)), forgotten.map((memory) => row(memory)), actions(all("forgotten"), all("decayed"))),
    ],
  };
}
