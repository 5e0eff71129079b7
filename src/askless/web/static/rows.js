// Shows a question's row, or its two rows side by side.

import { $, html } from "./dom.js";
import { imageAddress } from "./server.js";

const SHORT = 38;
const TINY_IMAGE = 128;

// A column that once held a long text keeps its place, so the eye need not search for it.
const long = new Set();

const broken = (file) =>
  html("p", { class: "broken" }, `This image cannot be shown, since its file is missing or damaged: ${file}`);

async function picture(id, side, cell) {
  const onclick = () => enlarge(image.closest(".rows"));
  const image = html("img", { src: imageAddress(id, side, { column: cell.column }), alt: cell.name, onclick });
  try {
    await image.decode();
  } catch {
    return broken(cell.text);
  }
  image.classList.toggle("tiny", Math.max(image.naturalWidth, image.naturalHeight) < TINY_IMAGE);
  return html("figure", {}, image, html("figcaption", { class: "faint" }, cell.text));
}

// Shows the images of a question as wide as the window, and on a click wider still.
export function enlarge(shown) {
  const onclick = ({ target, offsetX, offsetY }) => {
    const [x, y] = [offsetX / target.width, offsetY / target.height];
    target.classList.toggle("zoomed");
    area.scrollTo(x * target.width - area.clientWidth / 2, target.offsetTop + y * target.height - area.clientHeight / 2);
  };
  const area = $("#enlarged .scroll");
  const images = [...shown.querySelectorAll("img")];
  area.replaceChildren(...images.map(({ src, alt, className }) => html("img", { src, alt, class: className, onclick })));
  $("#enlarged").showModal();
}

function fields(kind, cells, named) {
  const field = ({ name, text }) => html(
    "div",
    {},
    html("dt", { class: named ? null : "unseen" }, name),
    html("dd", { dir: "auto", class: text?.trim() ? null : "empty" }, text?.trim() || "empty"),
  );
  return cells.length ? html("dl", { class: kind }, cells.map(field)) : null;
}

async function row(id, side, cells, title) {
  const images = cells.filter((cell) => cell.image);
  const written = cells.filter((cell) => !cell.image);
  const content = cells.filter((cell) => !cell.id);
  for (const { column, text } of written.filter((cell) => !cell.id)) {
    const words = text?.split(/\s/, 4).length;
    if (content.length === 1 || text?.length > SHORT || words > 3) long.add(column);
  }
  const texts = written.filter((cell) => long.has(cell.column));
  const pictures = await Promise.all(images.map((cell) => picture(id, side, cell)));
  const isBrief = texts.reduce((sum, cell) => sum + (cell.text?.length ?? 0), 0) < 300;
  return html(
    "article",
    { class: "card", "aria-label": title ? `Row ${title}` : "The row" },
    title ? html("h3", {}, title) : null,
    images.length ? html("div", { class: "pictures" }, pictures) : null,
    fields(isBrief ? "texts brief" : "texts", texts, content.length > 1),
    fields("cells", written.filter((cell) => !long.has(cell.column)), true),
  );
}

// Waits for the images, since a question is not on screen until they are.
export async function rows({ id, rows: sides, unreadable }) {
  const titles = sides.length === 2 ? ["A", "B"] : [];
  const shown = await Promise.all(sides.map((cells, side) => row(id, side, cells, titles[side])));
  return html("div", { class: "asked" }, unreadable.map(broken), html("div", { class: "rows", "data-question": id }, shown));
}
