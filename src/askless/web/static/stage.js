// What is on screen, and the rule that input counts only for what was on screen when it was made.

import { $, button, html } from "./dom.js";

const DOUBLE_TAP = 300;
const NOTICEABLE = 300;
// Answers that fill more of the window than this follow the row, and do not float over it.
const MOST_COVERED = 0.35;
const CONTROLS = "#dock button, #question button, #recent button";

let busy = false;
let shownAt = Infinity;
let pressedAt = 0;

export const stage = {
  // Counts scenes, so that a late reply about an earlier one can be ignored.
  turn: 0,
  scene: { kind: "loading", commands: [] },
  get busy() {
    return busy;
  },
};

// A key that was held down, or pressed before the scene appeared, was not meant for it.
export const isPremature = (event) => busy || event.repeat || event.timeStamp < shownAt;

addEventListener("pointerdown", (event) => { pressedAt = event.timeStamp; }, true);
addEventListener("click", (event) => {
  if (!event.target.closest(CONTROLS)) return;
  const margin = event.pointerType === "touch" ? DOUBLE_TAP : 0;
  const isEarly = event.detail > 0 && pressedAt < shownAt + margin;
  if (!isPremature(event) && !isEarly && event.detail < 2) return;
  event.stopPropagation();
  event.target.closest("button").blur(); // or Enter would choose it
}, true);

export function trouble(message) {
  $("#trouble").hidden = !message;
  if (message !== $("#trouble").textContent) $("#trouble").textContent = message ?? "";
}

// While a wait is too short to notice nothing is drawn, since each frame would delay the question.
let noted = { text: "", kind: "" };

export function note(text, kind = "") {
  noted = { text, kind };
  if (!busy || $("#stage").classList.contains("slow")) drawNote();
}

function drawNote() {
  $("#note").className = noted.kind;
  if ($("#note").textContent !== noted.text) $("#note").textContent = noted.text;
}

// One thing at a time. Whatever is pressed meanwhile is dropped.
export async function act(work) {
  if (busy) return;
  $("#stage").ariaBusy = busy = true;
  const timer = setTimeout(() => {
    $("#stage").classList.toggle("slow", !$("dialog[open]"));
    drawNote();
  }, NOTICEABLE);
  try {
    await work();
    trouble(null);
  } catch (error) {
    trouble(error.message);
  } finally {
    clearTimeout(timer);
    $("#stage").classList.remove("slow");
    $("#stage").ariaBusy = busy = false;
    drawNote();
  }
}

export function drawCommands() {
  const { commands, chooser } = stage.scene;
  const hint = ({ key, ctrl }) => (chooser?.typing && key?.length === 1 ? ctrl && `Ctrl ${ctrl}` : key);
  $("#commands").replaceChildren(
    ...commands.filter((each) => each.name).map((each) => button(each.name, hint(each), each.run, { class: "quiet" })),
  );
}

// The answers stay where they are from one question to the next, unless a row needs more room.
function holdHeight() {
  const area = $("#question");
  const room = innerHeight - area.offsetTop - $("#dock").offsetHeight - 8;
  const isTall = $("#dock").offsetHeight > MOST_COVERED * innerHeight;
  $("#dock").className = area.offsetHeight <= room + 8 ? "" : isTall ? "follows" : "covers";
  area.style.minHeight = `${Math.min(area.offsetHeight, room)}px`;
}
addEventListener("resize", () => { $("#question").style.minHeight = ""; });

// Swaps the scene within the frame that paints it: nothing can be answered before it is seen.
export async function show({ kind, heading, prompt, body, commands = [], makeChooser, ...about }) {
  await new Promise(requestAnimationFrame);
  $("#stage").dataset.scene = kind;
  $("#number").textContent = heading;
  $("#prompt").textContent = prompt ?? "";
  $("#question").replaceChildren(body);
  const chooser = makeChooser?.();
  if (!chooser) {
    $("#search").hidden = true;
    $("#dock").className = "";
    $("#choices").replaceChildren();
    $("#hint").textContent = $("#question").style.minHeight = "";
  }
  stage.scene = { kind, commands, chooser, ...about };
  stage.turn += 1;
  drawCommands();
  if (chooser) holdHeight();
  // On a phone the search box would bring up a keyboard over the row.
  const isTyping = chooser?.typing && !matchMedia("(pointer: coarse)").matches;
  if (isTyping) $("#search").focus({ preventScroll: true });
  else if (document.activeElement === document.body) $("#number").focus({ preventScroll: true });
  if (scrollY > $("#heading").offsetTop) $("#heading").scrollIntoView();
  shownAt = performance.now();
}

export const message = (...lines) =>
  html("div", { class: "card message" }, lines.map((line) => html("p", {}, line)));
