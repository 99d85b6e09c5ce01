// Shares, limits and verdicts, as every view shows them.
import { html } from "./dom.js";

const palette = ["#f5a623", "#4aa8ff", "#2fd39a", "#f06ab7", "#b4c2ce", "#a98bff", "#d6d233", "#2fd0dc", "#c98a55", "#ffb0c8"];
const colours = new Map();

export function colourOf(name) {
  if (!colours.has(name)) colours.set(name, palette[colours.size % palette.length]);
  return colours.get(name);
}

export const swatch = (name) => html("i", { class: "swatch", style: { background: colourOf(name) } });

/** A share is never rounded to 0, to 100% or onto its limit. */
export function percent(share, limit = {}) {
  if (share == null) return "–";
  const edges = [0, 1, limit.min, limit.max].filter((edge) => edge != null && edge !== share);
  let digits = share < 0.1 ? 2 : 1;
  const text = (value) => (100 * value).toFixed(digits);
  while (digits < 6 && edges.some((edge) => text(edge) === text(share))) digits += 1;
  return `${share === 0 || share === 1 ? 100 * share : text(share)}%`;
}

export const roundPercent = (share) => `${Number((100 * share).toPrecision(6))}%`;

export const intervalText = (limit) => limit.interval?.map((edge) => percent(edge, limit)).join(" to ") ?? "no material";

export function limitText({ min, max, by }) {
  const bounds = min == null ? `at most ${roundPercent(max)}` : max == null ? `at least ${roundPercent(min)}` : `${roundPercent(min)} to ${roundPercent(max)}`;
  return by === "area" ? bounds : `${bounds} by ${by}`;
}

const tones = { within: "pass", near: "inconclusive", out: "fail", empty: "none" };
const words = { within: "within", near: "just out", out: "out", empty: "empty", none: "no limits" };

/** A lot's limit has a verdict, and one of the last minutes or of one camera has a state. */
export const toneOf = (limit) => limit.verdict ?? tones[limit.state] ?? "none";

export const tag = (limit) => html("span", { class: `tag ${toneOf(limit)}` }, words[limit.verdict ?? limit.state] ?? limit.verdict ?? "no verdict");

export const modelCheck = {
  unchecked: "Model never checked",
  measured: "Accuracy measured earlier",
  audited: "Audited on this lot",
};

/** The top of a scale that shows all these limits' bounds and shares. */
export function scaleFor(limits) {
  const tops = limits.flatMap(({ min, max, share, interval }) => [2 * (max ?? 0), min == null ? 0 : 1, 1.15 * (share ?? 0), interval?.[1] ?? 0]);
  return Math.min(1, Math.max(0.005, ...tops));
}

export function gauge(limit, scale = scaleFor([limit])) {
  const place = (share) => `${100 * Math.min(1, share / scale)}%`;
  const stretch = (name, low, high) => html("i", { class: name, style: { left: place(low), right: `calc(100% - ${place(high)})` } });
  return html("div", { class: "gauge", "aria-hidden": "true" },
    stretch("allowed", limit.min ?? 0, limit.max ?? 1),
    [limit.min, limit.max].map((bound) => bound != null && html("i", { class: "bound", style: { left: place(bound) } })),
    limit.interval && stretch("range", ...limit.interval),
    limit.share != null && html("i", { class: "point", style: { left: place(limit.share) } }));
}

export function reading(label, limit, scale) {
  return html("div", { class: `reading ${toneOf(limit)}` },
    html("div", { class: "row" }, html("span", { class: "quiet" }, label), tag(limit)),
    html("strong", { class: "share" }, percent(limit.share, limit)),
    gauge(limit, scale),
    html("span", { class: "quiet interval" }, intervalText(limit)));
}

export function composition(shares) {
  const present = Object.entries(shares).filter(([, share]) => share > 0).sort((one, other) => other[1] - one[1]);
  return [
    html("div", { class: "bar" }, present.map(([name, share]) => html("i", { title: name, style: { flex: share, background: colourOf(name) } }))),
    html("ul", { class: "legend" }, present.slice(0, 12).map(([name, share]) => html("li", {}, swatch(name), name, html("b", {}, percent(share))))),
  ];
}
