// The screen after the last question: the verdict, the downloads and the job's tables.

import { button, faint, html } from "./dom.js";
import { download } from "./server.js";
import { act } from "./stage.js";

function listing({ caption, header, rows }) {
  const line = ([first, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, first), cells.map((cell) => html("td", {}, cell)));
  const table = html(
    "table",
    { class: "board" },
    html("caption", { class: "faint" }, caption),
    html("thead", {}, html("tr", {}, header.map((name) => html("th", { scope: "col" }, name)))),
    html("tbody", {}, rows.map(line)),
  );
  return html("div", { class: "card scroll" }, table);
}

export function endScreen({ certificate, notes, rule, board, trouble }) {
  const save = (label, name, kind) => button(label, null, () => act(() => download(name)), { class: kind });
  return html(
    "div",
    { class: "ending" },
    html(
      "section",
      { class: certificate ? "verdict certified" : "verdict" },
      html("h2", {}, certificate ? "Certified" : "No certificate"),
      certificate && html("p", { class: "claim", id: "certificate" }, certificate),
      rule && html("p", {}, `Rule: ${rule}`),
    ),
    html("p", {}, notes.join(" ")),
    trouble && html("p", { class: "broken" }, `${trouble} You can still download the labels here.`),
    html(
      "div",
      { class: "row" },
      save("Download CSV", "labelled.csv", "primary"),
      save("Excel", "labelled.xlsx"),
      save("Parquet", "labelled.parquet"),
      save("Report", "report.html"),
    ),
    faint("You can still correct an answer, which may bring more questions. Stop ends the command in the terminal."),
    board && listing(board),
  );
}
