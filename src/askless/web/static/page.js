// The loop: show a question, send its answer, show the next.

import { openAgreement } from "./agreement.js";
import { Chooser } from "./chooser.js";
import { offerMerge, openClasses, rename } from "./classes.js";
import { $, ask, count, html } from "./dom.js";
import { endScreen } from "./ending.js";
import { openHistory, showRecent } from "./history.js";
import { changeName, introduce, me } from "./person.js";
import { showProgress } from "./progress.js";
import { enlarge, rows } from "./rows.js";
import { call, Unreachable } from "./server.js";
import { act, drawCommands, isPremature, message, note, show, stage, trouble } from "./stage.js";

const HEARTBEAT = 2000;
const AWAY_AFTER = 120_000;
const RETRY = 400;

const goOn = () => act(next);
// Changing someone else's answer settles the question. Changing one's own leaves theirs as they are.
const correct = ({ id, by, said }) => act(async () => {
  const isOwn = [me.name, ...me.former].includes(by);
  const question = await call("review", { question: id });
  const { said: now, by: author } = question.standing;
  await pose({ ...question, settles: !isOwn });
  const standing = `Now: ${now}${author ? `, by ${author}` : ""}`;
  note(isOwn && said !== now ? `Yours: ${said}. ${standing}` : standing);
});
const settle = ({ id, said }) => act(async () => {
  const question = await call("review", { question: id });
  await pose({ ...question, settles: true });
  note(said);
});
const UNDO = { name: "Undo", key: "U", ctrl: "Z", run: () => act(undo) };
const HISTORY = {
  name: "History",
  key: "H",
  ctrl: "K",
  run: () => act(() => openHistory(correct, (error) => trouble(error.message))),
};

async function next() {
  let state;
  try {
    if (!me.name) await introduce((await call("people")).people);
    $("#name").textContent = me.name;
    state = await call("next");
  } catch (error) {
    // The question on screen may have its answer already, so it must not stay.
    const body = message("The next question could not be fetched.");
    const again = { name: "Try again", key: "Enter", run: goOn };
    await show({ kind: "failed", heading: "Interrupted", body, commands: [again, UNDO, HISTORY] });
    throw error;
  }
  document.title = [state.title, "askless"].filter(Boolean).join(" · ");
  $("#title").textContent = state.title;
  $("#instructions").hidden = !state.instructions;
  $("#instructions p").textContent = state.instructions;
  if (state.question) await pose(state.question);
  else await (state.progress.ending ? end(state.progress.ending) : wait());
  showProgress(state.progress);
  showRecent(state.recent, correct);
}

async function pose(question) {
  const { id, standing, settles, prompt } = question;
  const comparing = question.rows.length === 2;
  const choose = (choosing) => act(async () => {
    const choice = await choosing();
    if (choice !== undefined) await answer(question, choice);
  });
  const on = (method) => () => {
    stage.scene.chooser[method]();
    drawCommands();
  };
  const body = await rows(question);
  const commands = [
    !comparing && { name: "New class", key: "N", ctrl: "E", run: on("name") },
    question.classes.length > question.listed.length && { name: "All classes", run: on("browse") },
    body.querySelector("img") && { name: "Enlarge", key: "E", ctrl: "B", run: () => enlarge(body) },
    !comparing && { name: "Skip", key: "S", ctrl: "S", run: () => choose(() => null) },
    comparing && { key: "S", run: () => choose(() => null) },
    standing ? { name: "Leave as it is", key: "Esc", run: leave } : UNDO,
    HISTORY,
  ];
  await show({
    kind: standing ? "correction" : "question",
    heading: `${settles ? "Settling question" : standing ? "Correcting question" : "Question"} ${count(id)}`,
    prompt,
    body,
    commands: commands.filter(Boolean),
    question,
    makeChooser: () => new Chooser(question, choose),
  });
}

function leave() {
  note("");
  goOn();
}

async function answer({ id, settles }, choice) {
  let reply;
  note("");
  try {
    reply = await call("answer", { question: id, choice, settles });
  } catch (error) {
    const outcome = error instanceof Unreachable ? "may not have been saved" : "was not saved";
    throw new Error(`Your answer ${outcome}. ${error.message}`);
  }
  if (reply.unchanged) note(`Question ${count(id)} is unchanged, so Undo goes back further.`);
  else note(`Saved question ${count(id)}: ${reply.said}`, "saved");
  if (reply.orphaned) await offerMerge(reply.orphaned);
  await next();
}

async function undo() {
  const { undone, restored, renaming } = await call("undo");
  if (renaming) note("Renaming taken back.");
  else if (!undone) return note("You have nothing to undo.");
  else note(restored ? `Question ${count(undone)} is back to: ${restored.said}` : `Answer taken back: question ${count(undone)}.`);
  return next();
}

let retrying;
async function wait() {
  if (stage.scene.kind !== "waiting") {
    const body = message("Others have the open questions. More will come as they answer.");
    await show({ kind: "waiting", heading: "One moment", body, commands: [UNDO, HISTORY] });
  }
  clearTimeout(retrying);
  retrying = setTimeout(function retry() {
    if (stage.scene.kind !== "waiting") return;
    if (stage.busy || !isWatching()) retrying = setTimeout(retry, RETRY);
    else goOn();
  }, RETRY);
}

function end(ending) {
  const body = endScreen(ending, () => act(() => openAgreement(settle)));
  return show({ kind: "done", heading: "No questions are left", body, ending, commands: [UNDO, HISTORY] });
}

function pause(why) {
  note("");
  const body = message(why);
  const commands = [{ name: "Continue", key: "Enter", run: goOn }, UNDO, HISTORY];
  return show({ kind: "paused", heading: "Paused", body, commands });
}

let activeAt = performance.now();
const isAway = () => performance.now() - activeAt > AWAY_AFTER;
// Only then may a question arrive unasked for, since nobody else can have it meanwhile.
const isWatching = () => !isAway() && !document.hidden && !$("dialog[open]");
// Repeats are kept for whoever is at work, so a tab that would not fetch one must not count.
const isAtWork = () => (stage.scene.question ? !isAway() : isWatching() && stage.scene.kind !== "paused");
for (const kind of ["keydown", "pointerdown", "pointermove", "scroll", "focus"]) {
  addEventListener(kind, (event) => {
    if (kind !== "focus" || event.target === window) activeAt = performance.now();
  }, { capture: true, passive: true });
}

// Keeps the question, and brings news of the others' answers.
let isLost = false;
async function heartbeat() {
  const { turn, busy: wasBusy } = stage;
  if (!me.name) return;
  let news;
  try {
    news = await call("heartbeat", { present: isAtWork() });
  } catch (error) {
    isLost = true;
    if (stage.scene.kind !== "stopped" && $("#trouble").hidden) trouble(error.message);
    return;
  }
  if (isLost && !$("#trouble").textContent.startsWith("Your answer")) trouble(null);
  isLost = false;
  if (wasBusy || stage.busy || turn !== stage.turn || !news.progress.rows) return;
  const { kind, question, ending } = stage.scene;
  const hasChanged = JSON.stringify(news.progress.ending) !== JSON.stringify(ending);
  showProgress(news.progress);
  if (kind === "question" && news.question !== question.id) {
    act(() => pause("Your question has been answered meanwhile, or has gone to someone else."));
  } else if (question && news.progress.renamings > question.renamings) {
    act(() => pause("Someone has renamed or merged classes, so their keys may have changed."));
  } else if (kind === "done" && hasChanged && isWatching()) goOn();
}
const heartbeats = setInterval(heartbeat, HEARTBEAT);

addEventListener("keydown", (event) => {
  if ($("dialog[open]") || event.isComposing || event.altKey) return;
  const { chooser, commands } = stage.scene;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key.replace("Escape", "Esc");
  const inText = event.target === $("#search") && $("#search").value !== "";
  const withCtrl = event.ctrlKey || event.metaKey;
  const command = withCtrl
    ? commands.find((each) => each.ctrl === key && !(key === "Z" && inText))
    : commands.find((each) => each.key === key && !(chooser?.typing && key.length === 1));
  if (withCtrl && !command) return;
  if (isPremature(event)) {
    const couldAnswer = command || key.length === 1 || ["Enter", "ArrowLeft", "ArrowRight"].includes(key);
    if (couldAnswer) event.preventDefault();
    if (couldAnswer || stage.busy) return;
  }
  if (key === "Enter" && event.target.closest("button, summary") && !(command && event.target.closest("header"))) return;
  if (key === "Esc" && chooser?.back()) drawCommands();
  else if (command) command.run();
  else if (key === "?" && !chooser?.typing) $("#keys").showModal();
  else if (!chooser?.press(event)) return;
  event.preventDefault();
});

async function stop() {
  const why = "Every answer is saved, and the same command resumes. This closes the page for everyone.";
  const options = [{ name: "Stop", value: true }, { name: "Keep going", key: "Esc" }];
  if (!(await ask("Stop for now?", [html("p", {}, why)], options))) return;
  await call("close");
  clearInterval(heartbeats);
  note("");
  for (const part of ["header nav", "aside"]) $(part).hidden = true;
  const body = message("Every answer is saved. The terminal says where the job stands.", "You can close this tab.");
  await show({ kind: "stopped", heading: "Stopped", body });
}

$("#name").onclick = () => act(async () => (await changeName()) && next());
$("#open-agreement").onclick = () => act(() => openAgreement(settle));
$("#open-classes").onclick = () =>
  act(() => openClasses((old, classes) => act(async () => (await rename(old, classes)) && next())));
$("#stop").onclick = () => act(stop);
$("#help").onclick = () => $("#keys").showModal();
for (const close of document.querySelectorAll("[data-close]")) {
  close.onclick = () => close.closest("dialog").close();
}
goOn();
