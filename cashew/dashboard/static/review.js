// What waits for the user's word: proposed rules, conflicts, new captures and the last sleep.

import { actions, card, code, day, el, figures, memories, number, soft } from "./dom.js";
import { apply, happened, row } from "./memory.js";
import { link } from "./place.js";
import { api, change, changeButton } from "./server.js";

const SLEEP_COUNTS = { cross_links_created: "links made", dedup_nodes_merged: "merged", nodes_archived: "archived", nodes_gc_decayed: "decayed", nodes_made_permanent: "made permanent" };

export function proposal(memory) {
  const evidence = memory.evidence.map((episode) => row(episode));
  return el(
    "div.proposal",
    {},
    row(memory),
    evidence.length > 0 && el("details", {}, el("summary", {}, "Where you said so"), evidence),
    actions(changeButton("Make it a rule", () => apply("accept", [memory.id])), changeButton("Turn it down", () => apply("forget", [memory.id]))),
  );
}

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

export async function review() {
  const { proposed, conflicts, captured, forgotten, forgotten_total, sleep, changes } = await api("review");
  const all = (state) => link(`All that are ${state}`, { view: "memories", state, project: null });
  return {
    page: [
      proposed.length > 0 && card("Proposed rules", soft("No session is given these until you accept them."), proposed.map(proposal)),
      card("Open conflicts", conflicts.length ? conflicts.map(conflict) : soft("No memories seem to contradict each other.")),
      card("Newly captured", captured.length ? captured.map((memory) => row(memory)) : soft("What is learned from sessions and chats appears here.")),
      card("The last sleep", lastSleep(sleep, changes)),
      forgotten.length > 0 && card("Forgotten or decayed", soft(memories(forgotten_total)), forgotten.map((memory) => row(memory)), actions(all("forgotten"), all("decayed"))),
    ],
  };
}
