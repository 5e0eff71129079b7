// The counts, and the estimate with its curve.

import { $, count, faint, html, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [264, 130, 36, 8, 110];
const CEILINGS = [0.002, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1];

const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;

function curve(points, target) {
  const last = Math.max(1, points.at(-1)[0]);
  const highest = Math.max(target ?? 0, ...points.map(([, error]) => error));
  const ceiling = CEILINGS.find((share) => share >= highest) ?? 1;
  const x = (questions) => LEFT + ((WIDTH - LEFT - 4) * questions) / last;
  const y = (share) => BOTTOM - ((BOTTOM - TOP) * share) / ceiling;
  const level = (share, kind) =>
    svg("line", { class: kind, x1: LEFT, x2: WIDTH, y1: y(share), y2: y(share) });
  const label = `The estimate, from ${percent(points[0][1])} to ${percent(points.at(-1)[1])}`;
  return svg(
    "svg",
    { class: "curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    [0, ceiling / 2, ceiling].flatMap((share) => [
      level(share, "rule"),
      svg("text", { x: LEFT - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    target ? level(target, "target") : null,
    svg("polyline", { points: points.map(([n, error]) => `${x(n)},${y(error)}`).join(" ") }),
    svg("circle", { cx: x(points.at(-1)[0]), cy: y(points.at(-1)[1]), r: 3.5 }),
    target ? svg("text", { class: "target", x: LEFT, y: HEIGHT - 3 }, `- - target ${percent(target)}`) : null,
    svg("text", { x: WIDTH, y: HEIGHT - 3, "text-anchor": "end" }, `${count(last)} questions`),
  );
}

const figure = (value, name) => html("div", {}, html("dt", {}, name), html("dd", {}, value));

function estimated({ share, range, of, curve: points, target }, isDone) {
  const likely = range ? `Likely ${percent(range[0])} to ${percent(range[1])}. ` : "";
  const awaitsProof = !isDone && target > share;
  return [
    html("p", {}, html("strong", {}, `About ${percent(share)}`), ` ${of}`),
    faint(`${likely}An estimate, not a guarantee.`, awaitsProof && " Proof takes more questions."),
    points.length > 1 && curve(points, target),
  ];
}

let drawn = "";

export function showProgress(progress) {
  if (drawn === JSON.stringify(progress)) return;
  drawn = JSON.stringify(progress);
  const { answered, rows, ending, estimate, caveats } = progress;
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
    ...(ending ? [] : caveats.map((line) => html("p", { class: "caveat" }, line))),
  ];
  $("#estimate").replaceChildren(...parts.filter(Boolean));
}
