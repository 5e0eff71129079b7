// Who is at this tab: asked once, and remembered by the browser.

import { ask, CANCEL, cleaned, faint, html } from "./dom.js";

// A cookie, since localStorage belongs to one port and the port changes from run to run.
const COOKIE = "askless-names";
const COOKIE_SECONDS = 400 * 24 * 3600; // the longest that browsers allow
const FORMER_NAMES = 3;
const OFFERED_NAMES = 8;

function remembered() {
  const cookie = document.cookie.split("; ").find((each) => each.startsWith(`${COOKIE}=`));
  const [name, ...former] = decodeURIComponent(cookie?.slice(COOKIE.length + 1) ?? "").split("\n");
  return { name, former };
}

function remember(name, former) {
  Object.assign(me, { name, former });
  const names = encodeURIComponent([name, ...former].join("\n"));
  document.cookie = `${COOKIE}=${names}; max-age=${COOKIE_SECONDS}; samesite=strict`;
}

// A duplicated tab inherits sessionStorage, so the tab's identity is stored only across a reload.
export const me = JSON.parse(sessionStorage.getItem("askless")) ?? { tab: crypto.randomUUID() };
if (!me.name) Object.assign(me, remembered());
sessionStorage.removeItem("askless");
addEventListener("pagehide", () => sessionStorage.setItem("askless", JSON.stringify(me)));
addEventListener("pageshow", () => sessionStorage.removeItem("askless"));

const nameField = () =>
  html("input", { type: "text", value: me.name, maxlength: 60, dir: "auto", "aria-label": "Your name" });

// `people` have answered in this job before. Whoever gives no name gets a guest's, and keeps that.
export async function introduce(people) {
  const field = nameField();
  const chosen = await ask(
    "What is your name?",
    [faint("It is recorded with your answers, and this browser remembers it."), field],
    [
      { name: "Start", value: field },
      ...people.slice(0, OFFERED_NAMES).map((name) => ({ name: `I am ${name}`, value: { value: name } })),
    ],
  );
  const name = cleaned(chosen?.value ?? "");
  if (!name && remembered().name) Object.assign(me, remembered()); // another tab was told meanwhile
  else remember(name || `guest-${me.tab.slice(0, 6)}`, []);
}

// False if the name stays as it was.
export async function changeName() {
  const field = nameField();
  const why = "It is recorded with your answers from now on. Your earlier answers stay in your "
    + "history, unless you hand this tab to someone else.";
  const chosen = await ask("Your name", [faint(why), field], [
    { name: "Save", value: "same person" },
    { name: "Hand over to this person", value: "another" },
    CANCEL,
  ]);
  const name = cleaned(field.value);
  if (!chosen || !name || name === me.name) return false;
  const former = chosen === "another" ? [] : [me.name, ...me.former];
  remember(name, former.filter((each) => each !== name).slice(0, FORMER_NAMES));
  return true;
}
