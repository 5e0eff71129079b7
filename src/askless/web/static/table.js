// A table whose cells the server has worded.

import { count, faint, html } from "./dom.js";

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
