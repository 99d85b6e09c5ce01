// The line as it is: the open lot, the last minutes, and each camera.
import { address, get, link } from "./api.js";
import { counted, html, show, showIfChanged, timeOf } from "./dom.js";
import { composition, limitText, modelCheck, percent, reading, scaleFor, tag, toneOf } from "./figures.js";
import { loadPhoto, picture } from "./picture.js";

const lastMinutes = ({ seconds }) => (seconds % 60 === 0 ? `Last ${seconds / 60} min` : `Last ${seconds} s`);

const sameLimit = (limits, limit) => limits?.find((other) => other.name === limit.name && other.by === limit.by);

const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const titleOf = (lot) => (lot.id ? `Lot ${lot.id}` : capital(lot.name));

function lotCard(status) {
  const { lot, is_final: isFinal } = status;
  if (!lot) {
    const words = status.is_watch ? "Waiting for the first photo." : `${status.photos.done} of ${counted(status.photos.total, "photo")} done.`;
    return html("section", { class: "card lot none" }, html("h1", {}, "No figures yet"), html("p", { class: "quiet" }, words));
  }
  const facts = [counted(lot.photos ?? 0, "photo"), lot.seen != null && `${Math.floor(100 * lot.seen + 1e-9)}% of the time seen`, lot.as_of && `as of ${timeOf(lot.as_of)}`];
  const stage = !status.is_watch ? "This job" : lot.entry ? `Closed ${lot.kind}` : `Open ${lot.kind}`;
  return html("section", { class: `card lot ${toneOf(lot)}` },
    html("span", { class: "quiet" }, stage),
    html("h1", {}, titleOf(lot)),
    html("p", { class: "verdict" }, html("strong", {}, lot.verdict === "none" ? "no limits" : lot.verdict), !isFinal && html("span", {}, "so far")),
    html("p", {}, modelCheck[lot.model_check]),
    html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    html("p", { class: "quiet" }, Object.entries(lot.fields).map((field) => field.join(": ")).join(" · ")),
    html("p", { class: "actions" },
      lot.has_report && html("a", { class: "button", href: address("report", { entry: lot.entry }), target: "_blank" }, "Report"),
      html("a", { class: "button", href: link({ view: "review" }) }, "Review")));
}

function limitCards({ lot, recent }) {
  return (lot?.limits ?? []).map((limit) => {
    const lately = sameLimit(recent?.limits, limit);
    const scale = scaleFor(lately ? [limit, lately] : [limit]);
    return html("section", { class: "card limit" },
      html("h2", {}, limit.name, html("span", { class: "quiet" }, limitText(limit))),
      html("div", { class: "readings" }, lately && reading(lastMinutes(recent), lately, scale), reading(`This ${lot.kind}`, limit, scale)));
  });
}

/** A lone camera's shares are the line's. */
function cameraTable(camera, { lot, recent, cameras }) {
  const cell = (limit) => html("td", { class: `number ink ${toneOf(limit ?? {})}` }, percent(limit?.share, limit));
  return recent && cameras.length > 1 && camera.recent.length > 0 && html("table", {},
    html("thead", {}, html("tr", {}, html("th", {}, "This camera"), [lastMinutes(recent), `This ${lot?.kind ?? "lot"}`].map((text) => html("th", { class: "number" }, text)))),
    html("tbody", {}, camera.recent.map((limit) => html("tr", {},
      html("th", {}, limit.name, html("span", { class: "quiet" }, ` ${limitText(limit)}`)), cell(limit), cell(sameLimit(camera.lot, limit))))));
}

class CameraCard {
  head = html("div", { class: "row" });
  frame = html("a", { class: "frame" }, html("p", { class: "blank" }, "No picture yet"));
  table = html("div");
  node = html("section", { class: "card camera" }, this.head, this.frame, this.table);

  update(camera, status) {
    const { name, photo, is_alive: isAlive } = camera;
    this.node.classList.toggle("silent", isAlive === false);
    const lamp = isAlive ? `Alive · ${timeOf(photo.time)}` : photo?.time ? `Silent since ${timeOf(photo.time)}` : "No frame yet";
    show(this.head, html("h2", {}, name), isAlive != null && html("span", { class: `lamp ${isAlive ? "pass" : "fail"}` }, lamp));
    show(this.table, cameraTable(camera, status));
    if (photo && photo.checksum !== this.checksum && !this.isLoading) this.load(photo.checksum);
  }

  async load(checksum) {
    this.isLoading = true;
    try {
      show(this.frame, picture(await loadPhoto(checksum)));
      this.frame.href = link({ view: "review", photo: checksum });
      this.checksum = checksum;
    } catch {
      show(this.frame, html("p", { class: "blank" }, "The latest photo cannot be shown. It may have left its folder."));
    }
    this.isLoading = false;
  }
}

function sideCards({ lot, alarms, latest_closed: closed, waiting }) {
  const card = (title, ...content) => html("section", { class: "card" }, html("h2", {}, title), content);
  const alarmRow = (alarm) => html("li", { class: "row" },
    html("span", {}, alarm.checksum ? html("a", { href: link({ view: "review", photo: alarm.checksum }) }, alarm.name) : alarm.name,
      html("span", { class: "quiet" }, ` ${timeOf(alarm.raised)}${alarm.cleared ? ` to ${timeOf(alarm.cleared)}` : ""}`)),
    html("span", { class: `tag ${alarm.cleared ? "none" : "fail"}` }, alarm.cleared ? "cleared" : "raised"));
  return [
    lot?.shares && card("Composition, by area", composition(lot.shares)),
    alarms && card("Latest alarms", alarms.length > 0 ? html("ul", { class: "list" }, alarms.slice(0, 5).map(alarmRow)) : html("p", { class: "quiet" }, "None so far.")),
    closed && card(`Last closed ${closed.kind}`, html("p", { class: "row" }, html("a", { href: link({ view: "history" }) }, titleOf(closed)), tag(closed))),
    (lot?.remarks?.length > 0 || waiting > 10) && card("Worth knowing", html("ul", { class: "remarks" },
      waiting > 10 && html("li", {}, `${counted(waiting, "photo")} are waiting.`), lot?.remarks?.map((remark) => html("li", {}, remark)))),
  ];
}

export function nowView(node) {
  const [lot, limits, cameras, side] = ["headline", "limits", "cameras", "side"].map((name) => html("div", { class: name }));
  show(node, lot, limits, cameras, side);
  let cards = new Map();
  let firstPhoto;

  /** A batch has no cameras to watch, so it shows a photo. */
  async function camerasOf(status) {
    if (status.cameras) return status.cameras;
    firstPhoto ??= await get("review").then((review) => review.photos[0], () => undefined);
    return firstPhoto ? [{ name: firstPhoto.name, photo: firstPhoto, recent: [] }] : [];
  }

  return {
    async update(status) {
      // While a review is being counted in, a batch has no figures for a moment.
      if (!status.lot && status.lacks_review && lot.firstChild) return;
      showIfChanged(lot, [status.lot, status.is_final, status.lot ?? status.photos], () => lotCard(status));
      show(limits, limitCards(status));
      showIfChanged(side, [status.lot, status.alarms, status.latest_closed, status.waiting], () => sideCards(status));
      const all = await camerasOf(status);
      cards = new Map(all.map(({ name }) => [name, cards.get(name) ?? new CameraCard()]));
      showIfChanged(cameras, [...cards.keys()], () => [...cards.values()].map((card) => card.node));
      for (const camera of all) cards.get(camera.name).update(camera, status);
    },
  };
}
