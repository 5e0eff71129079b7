// Builds elements. A string only ever becomes a text node, so rows and classes stay text.

export const $ = (selector) => document.querySelector(selector);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false && child !== ""));
  return element;
}

export function html(name, attributes = {}, ...children) {
  return filled(document.createElement(name), attributes, children);
}

export function svg(name, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function button(label, key, onclick, attributes = {}) {
  const shortcut = key?.replace("Ctrl ", "Control+").replace("Esc", "Escape");
  return html(
    "button",
    { onclick, "aria-keyshortcuts": shortcut, ...attributes },
    key ? html("kbd", { "aria-hidden": true }, key) : null,
    html("span", { dir: "auto" }, label),
  );
}

export const count = (number) => number.toLocaleString("en");

export const faint = (...text) => html("p", { class: "faint", dir: "auto" }, ...text);

// Resolves to the `value` of the chosen option, or to undefined for Escape. Enter in a field of
// `body` chooses the first option. Without a field the focus starts on the heading, so that an
// Enter meant for the next question chooses nothing.
export function ask(heading, body, options) {
  const dialog = $("#asking");
  let chosen;
  const choose = (option) => {
    chosen = option.value;
    dialog.close();
  };
  const buttons = options.map((each) => button(each.name, each.key, () => choose(each)));
  dialog.replaceChildren(
    html("h2", { id: "asking-heading", tabindex: -1, dir: "auto" }, heading),
    ...body.filter(Boolean),
    html("div", { class: "row" }, buttons),
  );
  const field = dialog.querySelector("input");
  dialog.onkeydown = (event) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.key === "Escape") return;
    const option = event.target === field
      ? event.key === "Enter" && options[0]
      : options.find(({ key }) => key === event.key.toUpperCase());
    if (!option) return;
    event.preventDefault();
    if (!event.repeat) choose(option);
  };
  dialog.showModal();
  (field ?? dialog.firstChild).focus();
  field?.select();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(chosen), { once: true }));
}

export const CANCEL = { name: "Cancel", key: "Esc" };

// A typed name as the server accepts it: one line, without control characters.
export const cleaned = (text) => text.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\s]+/gu, " ").trim();
