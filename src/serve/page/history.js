// Lots, shifts and days with their verdicts.
import { address, get, link, route } from "./api.js";
import { clockOf, counted, dayOf, html, show, showIfChanged } from "./dom.js";
import { percent, tag, toneOf } from "./figures.js";
import { trend } from "./trend.js";

const kinds = { lot: "Lots", day: "Days", shift: "Shifts", slice: "Slices", job: "Whole job" };
const rowsAtATime = 50;

const keyOf = (limit) => (limit.by === "area" ? limit.name : `${limit.name} by ${limit.by}`);

function filterBar(history, filter) {
  const changed = (name, value) => link({ view: "history", ...filter, [name]: value });
  const control = (label, name, tagName, attributes, ...children) => html("label", {}, html("span", { class: "quiet" }, label),
    html(tagName, { ...attributes, onchange: (event) => (location.hash = changed(name, event.target.value)) }, children));
  const listId = (index) => `values-${index}`;
  return html("div", { class: "filters" },
    html("nav", {}, Object.keys(kinds).filter((kind) => history.kinds.includes(kind)).map((kind) =>
      html("a", { href: changed("kind", kind), "aria-current": kind === filter.kind && "page" }, kinds[kind]))),
    control("From", "from", "input", { type: "date", value: filter.from }),
    control("To", "to", "input", { type: "date", value: filter.to }),
    Object.entries(history.fields).map(([field, values], index) => {
      const name = `field.${field}`;
      const options = values.map((value) => html("option", { value, selected: value === filter[name] }, value));
      return values.length > 40
        ? [control(field, name, "input", { type: "search", list: listId(index), value: filter[name], placeholder: "All" }), html("datalist", { id: listId(index) }, options)]
        : control(field, name, "select", {}, html("option", { value: "" }, "All"), options);
    }),
    html("a", { class: "button", href: address("history.csv", filter), download: true }, "Download CSV"));
}

function totals(entries) {
  const tile = (verdict) => {
    const count = entries.filter((entry) => entry.verdict === verdict).length;
    return html("div", { class: `card total ${verdict}` }, html("strong", {}, count.toLocaleString("en")),
      html("span", {}, verdict), html("span", { class: "quiet" }, `${Math.round((100 * count) / entries.length)}%`));
  };
  return entries.some((entry) => entry.limits?.length) && html("div", { class: "totals" }, ["pass", "fail", "inconclusive"].map(tile));
}

function trends(entries, width) {
  const series = new Map();
  for (const entry of entries.filter((one) => one.start).reverse()) {
    for (const limit of entry.limits ?? []) series.set(keyOf(limit), series.get(keyOf(limit)) ?? []).get(keyOf(limit)).push({ entry, limit });
  }
  const columns = series.size > 1 && width > 900 ? 2 : 1;
  const openReport = (entry) => entry.has_report && window.open(address("report", { entry: entry.entry }));
  return html("div", { class: "trends", style: { "--columns": columns } }, [...series.values()].map((points) => trend(points, width / columns - 40, openReport)));
}

function table(entries, fields, status) {
  const limits = [...new Set(entries.flatMap((entry) => (entry.limits ?? []).map(keyOf)))];
  const when = ({ start, end, kind }) => start && kind !== "day" && `${dayOf(start)} ${clockOf(start).slice(0, 5)} to ${clockOf(end).slice(0, 5)}`;
  const shareCell = (entry, key) => {
    const limit = entry.limits?.find((one) => keyOf(one) === key);
    return html("td", { class: `number ink ${toneOf(limit ?? {})}`, "data-label": key }, percent(limit?.share, limit));
  };
  const row = (entry) => html("tr", {},
    html("th", {}, entry.id ?? entry.name, html("small", { class: "quiet" }, when(entry))),
    html("td", { class: "outcome" }, tag(entry), !entry.is_final && html("small", { class: "quiet" }, "not final"),
      entry.model_check === "audited" && html("small", { class: "quiet" }, "audited")),
    limits.map((key) => shareCell(entry, key)),
    html("td", { class: "number", "data-label": "Photos" }, entry.photos?.toLocaleString("en") ?? "–"),
    fields.map((field) => html("td", { "data-label": field }, entry.fields[field] ?? "–")),
    html("td", { class: "links" }, entry.has_report && html("a", { href: address("report", { entry: entry.entry }), target: "_blank" }, "Report"),
      // A batch is reviewed as a whole.
      (status.is_watch || entry.kind === "job") && html("a", { href: link({ view: "review", entry: entry.entry }) }, "Review")));
  return html("table", { class: "entries" },
    html("thead", {}, html("tr", {}, html("th", {}, "Name"), html("th", {}, "Verdict"),
      [...limits, "Photos"].map((text) => html("th", { class: "number" }, text)), fields.map((text) => html("th", {}, text)), html("td"))),
    html("tbody", {}, entries.map(row)));
}

export function historyView(node) {
  const [filters, results] = [html("div"), html("div", { class: "results" })];
  show(node, filters, results);
  const { view, job, ...filter } = route();
  let history, status, loadedFor, loadedAt;
  let rows = rowsAtATime;

  async function load() {
    history = await get("history", filter);
    const usual = Object.keys(kinds).find((kind) => history.kinds.includes(kind));
    if (filter.kind || !usual) return;
    filter.kind = usual;
    if (history.kinds.length > 1) history = await get("history", filter);
  }

  function more() {
    rows += 4 * rowsAtATime;
    render();
  }

  function render() {
    const { entries, total } = history;
    showIfChanged(filters, [history.kinds, history.fields], () => history.kinds.length > 0 && filterBar(history, filter));
    showIfChanged(results, [loadedAt, rows, node.clientWidth], () => entries.length === 0
      ? html("p", { class: "card blank" }, history.kinds.length > 0 ? "Nothing matches this filter." : "Nothing has closed yet. Each day or lot shows here once it has its verdict.")
      : [totals(entries), trends(entries, node.clientWidth),
        html("section", { class: "card scroll" }, table(entries.slice(0, rows), Object.keys(history.fields), status)),
        html("p", { class: "row" }, html("span", { class: "quiet" }, total > entries.length ? `The latest ${entries.length} of ${total}. The CSV file has them all.` : counted(total, filter.kind)),
          rows < entries.length && html("button", { onclick: more }, "Show more"))]);
  }

  return {
    async update(latest) {
      status = latest;
      const news = JSON.stringify([status.latest_closed, status.state, status.lacks_review]);
      if (news !== loadedFor || Date.now() - loadedAt > 60_000) {
        await load();
        [loadedFor, loadedAt] = [news, Date.now()];
      }
      render();
    },
  };
}
