// The counts, and the estimate with its curve.

import { $, count, faint, html, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [264, 130, 40, 8, 110];
const CEILINGS = [0.002, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1];
const SMALLEST = 0.001;

// Never 100% for less.
const percent = (share) =>
  (share > 0.99 && share < 1 ? "over 99%" : `${Number((100 * share).toPrecision(2))}%`);

// `points` are pairs of questions and a value from 0 to `ceiling`, which `worded` puts into words.
function curve(points, { what, ceiling, worded, target }) {
  const last = Math.max(1, points.at(-1)[0]);
  const x = (questions) => LEFT + ((WIDTH - LEFT - 4) * questions) / last;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / ceiling;
  const level = (value, kind) => svg("line", { class: kind, x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) });
  const label = `${what}, from ${worded(points[0][1])} to ${worded(points.at(-1)[1])}`;
  return svg(
    "svg",
    { class: "curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    [0, ceiling / 2, ceiling].flatMap((value) => [
      level(value, "rule"),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, worded(value)),
    ]),
    target ? level(target, "target") : null,
    svg("polyline", { points: points.map(([n, value]) => `${x(n)},${y(value)}`).join(" ") }),
    svg("circle", { cx: x(points.at(-1)[0]), cy: y(points.at(-1)[1]), r: 3.5 }),
    target ? svg("text", { class: "target", x: LEFT, y: HEIGHT - 3 }, `- - target ${worded(target)}`) : null,
    svg("text", { x: WIDTH, y: HEIGHT - 3, "text-anchor": "end" }, `${count(last)} questions`),
  );
}

const figure = (value, name) => html("div", {}, html("dt", {}, name), html("dd", {}, value));

const rounded = (share, round) => percent(round(share / SMALLEST) * SMALLEST);
const likely = (range) =>
  (range ? `Likely ${rounded(range[0], Math.floor)} to ${rounded(range[1], Math.ceil)}. ` : "");

function estimated({ share, range, of, curve: points, target }, isDone) {
  const highest = Math.max(target ?? 0, ...points.map(([, value]) => value));
  const ceiling = CEILINGS.find((each) => each >= highest) ?? 1;
  const awaitsProof = !isDone && target > share;
  return [
    html("p", {}, html("strong", {}, share < SMALLEST ? `Under ${percent(SMALLEST)}` : `About ${percent(share)}`), ` ${of}`),
    faint(`${likely(range)}An estimate, not a guarantee.`, awaitsProof && " Proof takes more questions."),
    points.length > 1 && curve(points, { what: "The estimate", ceiling, worded: percent, target }),
  ];
}

function screened({ found, unread, recall, range, curve: points }) {
  const step = 2 * 10 ** Math.max(0, String(found).length - 2);
  const ceiling = step * Math.max(1, Math.ceil(found / step));
  return [
    html("p", {}, html("strong", {}, `${count(found)} found`), unread > 0 && ` and about ${count(unread)} more predicted`, recall !== null && `, recall ${percent(recall).replace(/^\d/, "about $&")}`),
    faint(recall === null ? "It is too early to estimate the recall." : `${likely(range)}An estimate, not a guarantee.`),
    points.length > 1 && curve(points, { what: "Rows found", ceiling, worded: count }),
  ];
}

let drawn = "";

export function showProgress(progress) {
  if (drawn === JSON.stringify(progress)) return;
  drawn = JSON.stringify(progress);
  const { answered, rows, ending, estimate, screening, helper, caveats } = progress;
  const left = ending ? 0 : progress.left;
  const forecast = left ? `≈ ${count(Number(left.toPrecision(2)))}` : left === 0 ? "0" : "–";
  $("#counts").replaceChildren(
    figure(count(answered), "answered"),
    figure(forecast, left === 0 ? "left" : "left (forecast)"),
    figure(count(rows), "rows"),
  );
  $("#bar").value = ending ? 1 : left ? answered / (answered + left) : 0;
  $("#alpha").textContent = progress.alpha ?? "";
  const parts = [
    ...(estimate ? estimated(estimate, ending) : []),
    ...(screening ? screened(screening) : []),
    ...helper.map((line) => html("p", { class: "faint helper" }, line)),
    ...(ending ? [] : caveats.map((line) => html("p", { class: "caveat" }, line))),
  ];
  $("#estimate").replaceChildren(...parts.filter(Boolean));
}
