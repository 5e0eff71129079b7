// Earlier answers. Choosing one opens its question again.

import { $, html } from "./dom.js";
import { me } from "./person.js";
import { call, imageAddress } from "./server.js";

const PAGE = 200;

export function line(entry, correct, named) {
  const { id, images, summaries, said, skipped, by } = entry;
  const thumbnails = images.map((column, side) =>
    column !== null && html("img", { src: imageAddress(id, side, { column, thumbnail: 1 }), alt: "", loading: "lazy" }));
  return html("li", {}, html(
    "button",
    { onclick: () => correct(entry), title: `Correct question ${id}` },
    thumbnails,
    html(
      "span",
      { class: "lines" },
      html("span", { class: "summary", dir: "auto" }, summaries.join("  |  ")),
      html("span", { class: skipped ? "said empty" : "said" }, said),
    ),
    named ? html("span", { class: "who" }, html("span", {}, `no. ${id}`), html("span", {}, by ?? "")) : null,
  ));
}

function fill(list, entries, correct, named, otherwise) {
  const lines = entries.map((entry) => line(entry, correct, named));
  list.replaceChildren(...(lines.length ? lines : [html("li", { class: "faint" }, otherwise)]));
}

export function showRecent(entries, correct) {
  fill($("#recent"), entries, correct, false, "None yet. Any answer can be corrected later.");
}

// `fail` shows an error on the page.
export async function openHistory(correct, fail) {
  const dialog = $("#history");
  const list = dialog.querySelector("ol");
  let most = PAGE;
  let requests = 0;
  const choose = (entry) => {
    dialog.close();
    correct(entry);
  };
  const load = async () => {
    const [request, search, everyone] = [++requests, $("#filter").value, $("#everyone").checked];
    list.ariaBusy = true;
    const { entries, more } = await call("history", { count: most, everyone, search });
    if (request !== requests) return;
    const nothing = search ? "No answer matches." : `No answers${everyone ? "" : ` from ${me.name}`} yet.`;
    fill(list, entries, choose, true, nothing);
    $("#older").hidden = !more;
    list.ariaBusy = false;
  };
  const reload = () => load().catch((error) => {
    dialog.close();
    fail(error);
  });
  $("#filter").value = "";
  $("#everyone").checked = false;
  $("#filter").oninput = $("#everyone").onchange = reload;
  $("#older").onclick = () => {
    most *= 4;
    reload();
  };
  dialog.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    if (list.ariaBusy === "true") return; // the lines are those of an earlier search
    const stops = [$("#filter"), ...list.querySelectorAll("button")];
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  };
  await load();
  dialog.showModal();
}
