// How well people agree, and the rows whose answers differ. Choosing one opens it to be settled.

import { $, count, faint, html } from "./dom.js";
import { line } from "./history.js";
import { call } from "./server.js";
import { table } from "./table.js";

const NO_ALPHA = "There are too few random repeats to measure agreement yet. --overlap asks for more.";

export async function openAgreement(settle) {
  const dialog = $("#agreement");
  const { alpha, tables, disagreements, total } = await call("agreement");
  const choose = (entry) => {
    dialog.close();
    settle(entry);
  };
  const advice = total
    ? "Settling is optional: choose a row to decide its label yourself."
    : "No two answers differ, or all are settled.";
  dialog.querySelector(".body").replaceChildren(html(
    "div",
    {},
    alpha ? html("p", {}, alpha) : faint(NO_ALPHA),
    tables.map(table),
    html("h3", {}, `Disagreements to settle: ${count(total)}`),
    faint(advice),
    html("ol", { class: "entries" }, disagreements.map((entry) => line(entry, choose, true))),
    total > disagreements.length && faint("More follow once these are settled."),
  ));
  dialog.showModal();
}
