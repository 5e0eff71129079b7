// The answers under a question: a key for each class, or a search when classes are many.
// With a search box only Enter answers, and only with a name typed in full or one moved to.

import { $, ask, button, CANCEL, count, faint, html } from "./dom.js";
import { byName, matches, named } from "./search.js";
import { call } from "./server.js";

const MATCHES = 8;
const SUGGESTIONS = 5;
const LONG_NAME = 12;
const ARROWS = ["ArrowLeft", "ArrowRight"];

const search = $("#search");

const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, html("wbr")]).slice(0, -1);

export class Chooser {
  #question;
  #choose;
  #shown = [];
  #selected = null;
  #matches = [];
  #naming = false;
  #browsing = false;

  // `choose` gets a function that resolves to the choice, or to undefined if there is none after all.
  constructor(question, choose) {
    this.#question = question;
    this.#choose = choose;
    search.value = "";
    search.oninput = () => this.#update();
    this.#update();
  }

  get comparing() {
    return this.#question.rows.length === 2;
  }

  get typing() {
    return this.#naming || Boolean(this.#question.typing);
  }

  get canBrowse() {
    return this.#question.classes.length > this.#question.listed.length;
  }

  get #typed() {
    return search.value.trim().replace(/\s+/g, " ");
  }

  name() {
    this.#naming = true;
    this.#update();
    search.focus();
  }

  browse() {
    this.#browsing = !this.#browsing;
    this.#update();
  }

  // Returns to the plain list. False if it was there already.
  back() {
    const had = this.#naming || this.#browsing || search.value !== "";
    this.#naming = this.#browsing = false;
    search.value = "";
    this.#update();
    return had;
  }

  // True if the key was for the list.
  press(event) {
    return this.typing ? this.#pressInSearch(event) : this.#pressShortcut(event);
  }

  #pressShortcut({ key, code }) {
    // Where digits need Shift, as on French keyboards, the key's place counts.
    const digit = /^\d$/.test(key) ? key : code.match(/^Digit(\d)$/)?.[1];
    const side = this.comparing ? this.#shown[ARROWS.indexOf(key)] : undefined;
    const entry = side ?? this.#shown.find((each) => digit && each.key === digit);
    if (entry) this.#take(entry);
    return Boolean(entry);
  }

  #pressInSearch({ key, target }) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step && this.#shown.length) {
      const from = this.#selected ?? (step > 0 ? -1 : 0);
      this.#selected = (from + step + this.#shown.length) % this.#shown.length;
      search.focus();
      this.#draw();
    } else if (key === "Enter" && target === search && (this.#selected !== null || this.#typed)) {
      this.#take(this.#shown[this.#selected] ?? { isNew: true });
    } else {
      if (key.length === 1 && key !== " ") search.focus();
      return false;
    }
    return true;
  }

  #take({ choice, isNew }) {
    this.#choose(() => (isNew ? this.#confirmed() : choice));
  }

  // A new class is taken at its word only if it resembles none, and the list is not a declared one.
  #isPlainlyNew(alike) {
    return !alike.length && (this.#naming || !this.#question.declared);
  }

  // Someone else may have added a class since the question came, so the classes are fetched anew.
  async #confirmed() {
    const typed = this.#typed;
    const alike = matches((await call("classes")).classes, typed);
    if (alike[0]?.name === typed) return alike[0].choice;
    if (this.#isPlainlyNew(alike)) return typed;
    const others = alike.slice(0, SUGGESTIONS)
      .map(({ name, choice }, place) => ({ name, value: choice, key: String(place + 1) }));
    const question = others.length ? "Choose the class that you meant, or add it." : "Add it?";
    return ask(`No class is called “${typed}”`, [faint(question)], [
      ...others,
      { name: `Add the class “${typed}”`, value: typed, key: "N" },
      CANCEL,
    ]);
  }

  #update() {
    const { classes } = this.#question;
    const typed = this.#typed;
    this.#matches = typed ? matches(classes, typed) : [];
    if (!typed) {
      this.#shown = this.#listed();
      this.#selected = null;
    } else {
      const meant = named(classes, typed) ?? this.#listed().find(({ key }) => key === typed);
      const others = this.#matches.filter(({ choice }) => choice !== meant?.choice);
      const found = [meant, ...others].filter(Boolean).slice(0, this.#browsing ? undefined : MATCHES);
      const fresh = meant?.name === typed ? [] : [{ name: `New class: ${typed}`, isNew: true }];
      this.#shown = this.#naming && !meant ? [...fresh, ...found] : [...found, ...fresh];
      this.#selected = meant || this.#isPlainlyNew(this.#matches) ? 0 : null;
    }
    this.#draw();
  }

  #listed() {
    const { classes, listed, typing } = this.#question;
    if (this.#naming) return [];
    if (this.#browsing) return classes.toSorted((a, b) => byName(a.name, b.name));
    // Among classes that are numbers, a digit must stand for nothing but itself.
    const hasNumbers = typing && classes.some(({ name }) => /^\d+$/.test(name));
    return listed.map((each) => (hasNumbers && each.key !== each.name ? { ...each, key: null } : each));
  }

  #draw() {
    const { classes } = this.#question;
    search.hidden = !this.typing;
    search.placeholder = this.#naming || !classes.length ? "Name the class"
      : this.canBrowse ? `Search ${count(classes.length)} classes, or name a new one`
      : "Type a class, old or new";
    const buttons = this.#shown.map((entry, place) => {
      const { name, description, key, isNew } = entry;
      const kinds = [place === this.#selected && "selected", isNew && "fresh"].filter(Boolean);
      const label = [...breakable(name), description && html("small", {}, description)];
      return button(label, key, () => this.#take(entry), { class: kinds.join(" "), title: description });
    });
    const isLong = classes.some(({ name, description }) => name.length > LONG_NAME || description);
    $("#choices").className = [
      this.comparing ? "pair" : this.canBrowse ? "many" : isLong ? "long" : "",
      this.#browsing ? "all" : "",
    ].join(" ");
    $("#choices").replaceChildren(...buttons);
    buttons[this.#selected]?.scrollIntoView({ block: "nearest" });
    $("#hint").textContent = [this.#listHint(), this.#keyHint()].filter(Boolean).join(" ");
  }

  #listHint() {
    const all = this.#matches.length;
    if (this.#typed) {
      return all > MATCHES && !this.#browsing && `${MATCHES} of ${count(all)} matches: type more, or see All classes.`;
    }
    if (this.#naming || !this.canBrowse) return null;
    return this.#browsing ? "Every class, by name." : "A short list: the right class may not be on it.";
  }

  #keyHint() {
    if (this.#selected !== null) return `Enter chooses “${this.#shown[this.#selected].name}”.`;
    if (matchMedia("(pointer: coarse)").matches) return null;
    if (this.#typed) return "Choose with ↓ and Enter.";
    if (this.#naming) return "Esc goes back.";
    return this.typing && (this.#shown.some(({ key }) => key) ? "Name or digit, then Enter." : "Name, then Enter.");
  }
}
