// One limit's share over lots, shifts or days.
import { clockOf, dayOf, html, svg } from "./dom.js";
import { intervalText, limitText, percent, roundPercent, toneOf } from "./figures.js";

const height = 240;
const margin = { left: 52, right: 14, top: 22, bottom: 26 };

/** Round numbers that enclose `low` and `high`. */
function ticksFor(low, high) {
  const rough = Math.max(high - low, 0.002) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

const modelOf = (entry) => entry.models.map((model) => model.xxh128).join();

/** `points` are `{entry, limit}`, the oldest first. */
export function trend(points, width, onChoose) {
  const latest = points.at(-1).limit;
  const hasIntervals = points.length <= width / 8;
  const values = points.flatMap(({ limit }) => [limit.share, limit.min, limit.max, ...((hasIntervals && limit.interval) || [])]).filter((value) => value != null);
  const ticks = ticksFor(latest.min == null ? 0 : Math.min(...values), Math.max(...values));
  const times = points.map(({ entry }) => Date.parse(entry.start));
  const [first, last] = [times[0], times.at(-1)];
  const [left, right] = [margin.left + 14, width - margin.right - 14];
  const x = (time) => (last === first ? (left + right) / 2 : left + ((right - left) * (time - first)) / (last - first));
  const y = (share) => height - margin.bottom - ((height - margin.top - margin.bottom) * (share - ticks[0])) / (ticks.at(-1) - ticks[0]);

  const grid = ticks.map((tick) => [
    svg("line", { class: "grid", x1: margin.left, x2: width - margin.right, y1: y(tick), y2: y(tick) }),
    svg("text", { x: margin.left - 8, y: y(tick) + 4, "text-anchor": "end" }, roundPercent(tick))]);
  const labels = Math.min(points.length, Math.max(2, Math.floor(width / 170)));
  const dates = Array.from({ length: labels }, (_, index) => {
    const time = first + ((last - first) * index) / Math.max(labels - 1, 1);
    const anchor = labels === 1 ? "middle" : index === 0 ? "start" : index === labels - 1 ? "end" : "middle";
    return svg("text", { x: x(time), y: height - 6, "text-anchor": anchor }, last - first < 2 * 86_400_000 ? clockOf(time) : dayOf(time));
  });
  // A limit is drawn as each lot had it.
  const bounds = ["min", "max"].map((side) => {
    const steps = points.flatMap(({ limit }, index) => (limit[side] == null ? [] : [[index, y(limit[side])]]));
    const rest = steps.map(([index, level]) => `H${x(times[index])}V${level}`).join("");
    return steps.length > 0 && svg("path", { class: "bound", d: `M${margin.left} ${steps[0][1]}${rest}H${width - margin.right}` });
  });
  let labelled = -Infinity;
  const newModels = points.map(({ entry }, index) => {
    const before = points[index - 1]?.entry;
    if (!before?.models.length || modelOf(before) === modelOf(entry)) return false;
    const at = x((times[index - 1] + times[index]) / 2);
    const hasRoom = at - labelled > 110;
    if (hasRoom) labelled = at;
    return svg("g", { class: "model" }, svg("title", {}, entry.models.map((model) => model.file).join(", ")),
      svg("line", { x1: at, x2: at, y1: margin.top - 4, y2: height - margin.bottom }),
      hasRoom && svg("text", { x: Math.min(at, right - 24), y: 12, "text-anchor": "middle" }, "new model"));
  });
  const dots = points.map(({ entry, limit }, index) => limit.share != null &&
    svg("g", { class: `dot ${toneOf(limit)}`, onclick: () => onChoose(entry) },
      svg("title", {}, `${entry.name}: ${percent(limit.share, limit)} (${intervalText(limit)}), ${limit.verdict}`),
      hasIntervals && limit.interval && svg("line", { x1: x(times[index]), x2: x(times[index]), y1: y(limit.interval[0]), y2: y(limit.interval[1]) }),
      svg("circle", { cx: x(times[index]), cy: y(limit.share), r: hasIntervals ? 4.5 : points.length < width / 2 ? 3 : 2 })));

  return html("section", { class: "card" },
    html("h2", {}, latest.name, html("span", { class: "quiet" }, limitText(latest))),
    svg("svg", { class: "trend", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `The share of ${latest.name} over time` }, grid, dates, dots, bounds, newModels));
}
