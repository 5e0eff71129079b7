// The screen after the last question: the verdict, the downloads and the job's tables.

import { button, count, faint, html } from "./dom.js";
import { download } from "./server.js";
import { act } from "./stage.js";

export function table({ caption, header, rows, left_out: leftOut }) {
  const line = ([first, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, first), cells.map((cell) => html("td", {}, cell)));
  return html("div", { class: "scroll" }, html(
    "table",
    { class: "listing" },
    html("caption", { class: "faint" }, caption),
    html("thead", {}, html("tr", {}, header.map((name) => html("th", { scope: "col" }, name)))),
    html("tbody", {}, rows.map(line)),
  ), leftOut > 0 && faint(`And ${count(leftOut)} more.`));
}

export function endScreen(ending) {
  const { certificate, findings, caveats, notes, listing, footnotes, has_labels: hasLabels, trouble } = ending;
  const [what, file] = hasLabels ? ["labels", "labelled"] : ["figures", "figures"];
  const save = (label, name, kind) => button(label, null, () => act(() => download(name)), { class: kind });
  return html(
    "div",
    { class: "ending" },
    html(
      "section",
      { class: certificate ? "verdict certified" : "verdict" },
      html("h2", {}, certificate ? "Certified" : "Not certified"),
      findings.map((line) => html("p", { class: "claim" }, html("strong", {}, line))),
      certificate && html("p", { class: "claim", id: "certificate" }, certificate),
      caveats.map((line) => html("p", {}, line)),
    ),
    html("p", {}, notes.join(" ")),
    trouble && html("p", { class: "broken" }, `${trouble} You can still download the ${what} here.`),
    html(
      "div",
      { class: "row" },
      save(`Download ${what} as CSV`, `${file}.csv`, "primary"),
      save("Excel", `${file}.xlsx`),
      save("Parquet", `${file}.parquet`),
      save("Report", "report.html"),
    ),
    faint("You can still correct an answer, which may bring more questions. Stop ends the command in the terminal."),
    listing && html("div", { class: "card" }, table(listing)),
    footnotes.map((line) => faint(line)),
  );
}
