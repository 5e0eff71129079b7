// Renames and merges classes.

import { $, ask, button, CANCEL, cleaned, faint, html } from "./dom.js";
import { byName, named } from "./search.js";
import { call } from "./server.js";
import { note } from "./stage.js";

async function apply(old, name) {
  const { merged } = await call("rename", { choice: old.choice, to: name });
  note(`${merged ? "Merged" : "Renamed"} “${old.name}” ${merged ? "into" : "to"} “${name}”.`, "saved");
  return true;
}

// False if nothing has changed.
export async function rename(old, classes) {
  const others = classes.filter((each) => each !== old);
  const field = html("input", { type: "text", value: old.name, maxlength: 200, dir: "auto", list: "other-classes", "aria-label": "New name" });
  const names = html("datalist", { id: "other-classes" }, others.map(({ name }) => html("option", { value: name })));
  const how = faint("The name of another class merges the two. It holds for everyone, and Undo takes it back.");
  const isSure = await ask(`Rename “${old.name}”`, [how, field, names], [{ name: "Rename", value: true }, CANCEL]);
  const name = cleaned(field.value);
  if (!isSure || !name || name === old.name) return false;
  const other = named(others, name);
  if (!other) return apply(old, name);
  const outcome = faint(`Every answer and label “${old.name}” becomes “${other.name}”.`);
  const options = [{ name: "Merge", key: "M", value: true }, CANCEL];
  return (await ask(`Merge “${old.name}” into “${other.name}”?`, [outcome], options)) && apply(old, other.name);
}

// A correction has taken the last answer of the class `old`, which may have been a misspelling.
export async function offerMerge({ old, into }) {
  const why = faint(`If “${old.name}” meant “${into}”, merging also corrects the rows that were `
    + "predicted to have it, and saves the questions that checking them again would take.");
  const options = [{ name: `Merge it into “${into}”`, key: "M", value: true }, { name: "No, it was another class", key: "Esc" }];
  if (await ask(`No answer is “${old.name}” any more`, [why], options)) await apply(old, into);
}

// `choose` gets the class to rename, and all of them.
export async function openClasses(choose) {
  const dialog = $("#classes");
  const { classes } = await call("classes");
  const line = (each) => html(
    "li",
    {},
    html("span", { dir: "auto" }, each.name, each.description && html("small", {}, each.description)),
    button("Rename", null, () => {
      dialog.close();
      choose(each, classes);
    }, { "aria-label": `Rename ${each.name}` }),
  );
  const lines = classes.toSorted((a, b) => byName(a.name, b.name)).map(line);
  dialog.querySelector(".body").replaceChildren(lines.length ? html("ul", {}, lines) : faint("There are no classes yet."));
  dialog.showModal();
}
