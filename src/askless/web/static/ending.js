// The screen after the last question: the verdict, the downloads and the job's tables.

import { button, count, faint, html } from "./dom.js";
import { download } from "./server.js";
import { act } from "./stage.js";
import { table } from "./table.js";

export function endScreen(ending, openAgreement) {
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
    ending.disagreements > 0 && html(
      "div",
      { class: "row" },
      button(`Disagreements to settle: ${count(ending.disagreements)}`, null, openAgreement),
    ),
    faint("You can still correct an answer, which may bring more questions. Stop ends the command in the terminal."),
    listing && html("div", { class: "card" }, table(listing)),
    footnotes.map((line) => faint(line)),
  );
}
