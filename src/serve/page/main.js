// Chooses the view, polls the job's status for it, and shows the alarms above all views.
import { get, link, logIn, route } from "./api.js";
import { clockOf, html, show, showIfChanged, timeOf, useZone } from "./dom.js";
import { colourOf } from "./figures.js";
import { historyView } from "./history.js";
import { nowView } from "./now.js";
import { reviewView } from "./review.js";

/** Each fills a node, and gives an object with `update(status)` and, if it takes keys, `press(event)`. */
const views = { now: ["Now", nowView], history: ["History", historyView], review: ["Review", reviewView] };
const part = (id) => document.getElementById(id);
let jobs, view, lastAnswer;

function open() {
  const chosen = route();
  const name = Object.hasOwn(views, chosen.view) ? chosen.view : "now";
  show(part("views"), Object.entries(views).map(([key, [label]]) => html("a", { href: link({ view: key }), "aria-current": key === name && "page" }, label)));
  const choose = (event) => (location.hash = link({ job: event.target.value, view: name }));
  show(part("job"), jobs.length === 1 ? jobs[0] : html("select", { "aria-label": "Job", onchange: choose },
    jobs.map((job) => html("option", { value: job, selected: job === chosen.job }, job))));
  const node = html("div", { class: name });
  show(part("view"), node);
  view = views[name][1](node);
}

function showState(tone, text, banners) {
  showIfChanged(part("state"), [tone, text], () => html("span", { class: `lamp ${tone}` }, text));
  showIfChanged(part("banners"), banners, () => banners.map(([kind, title, words, photo]) =>
    html("p", { class: `banner ${kind}` }, html("strong", {}, title), html("span", {}, words),
      photo && html("a", { href: link({ view: "review", photo }) }, "See the photo"))));
  document.title = `${banners.length > 0 ? `${banners[0][1]} · ` : ""}${route().job ?? jobs?.[0] ?? ""} · Velours`;
}

function showStatus(status) {
  const banners = (status.alarms ?? []).filter((alarm) => !alarm.cleared).map((alarm) => ["fail", "Alarm", alarm.text, alarm.checksum]);
  const isStopped = status.state === "stopped";
  if (isStopped && status.is_watch) banners.push(["inconclusive", "Stopped", "The watch is not running, so nothing here is live."]);
  const isBusy = status.state === "running" && status.seconds_since_update > 60;
  if (isBusy) banners.push(["inconclusive", "Behind", `The watch has not reported since ${timeOf(status.updated)}.`]);
  if (status.undelivered > 0) banners.push(["inconclusive", "Not sent", `Mails or messages that wait for their receiver: ${status.undelivered}.`]);
  document.body.classList.toggle("stale", status.is_watch && (isStopped || isBusy));
  const word = status.state === "running" ? (status.is_watch ? "Live" : "Running") : isStopped ? "Stopped" : "Finished";
  showState(word === "Live" && !isBusy ? "pass" : "none", word, banners);
}

function askForToken() {
  return new Promise((resolve) => {
    const field = html("input", { type: "password", id: "token", autocomplete: "current-password", required: true });
    const message = html("p", { class: "error" });
    const submit = (event) => {
      event.preventDefault();
      logIn(field.value.trim()).then(resolve, () => show(message, "That is not this server's token."));
    };
    show(part("view"), html("form", { class: "card login", onsubmit: submit },
      html("h1", {}, "Sign in"), html("label", { for: "token", class: "quiet" }, "This server's token"), field,
      html("button", { class: "primary" }, "Open the line"), message));
    field.focus();
  });
}

async function refresh() {
  jobs ??= (await get("jobs")).jobs;
  if (jobs.length > 1 && !route().job) window.history.replaceState(null, "", link({ ...route(), job: jobs[0] }));
  const asked = location.hash;
  const status = await get("status");
  if (asked !== location.hash) return;
  lastAnswer = Date.now();
  useZone(status.zone);
  Object.keys(status.lot?.shares ?? {}).forEach(colourOf); // each class keeps its colour in all views
  if (!view) open();
  showStatus(status);
  await view.update(status);
}

/** Old figures must never look live. */
function showLoss(reason) {
  document.body.classList.add("stale");
  showState("fail", "Offline", [["fail", "No connection", `${reason}${lastAnswer ? ` This is the line as it was at ${clockOf(lastAnswer)}.` : ""}`]]);
}

async function poll() {
  try {
    await refresh();
  } catch (error) {
    if (error.status !== 401) return showLoss(error.status ? `${error.message}.` : "The server does not answer.");
    view = undefined;
    await logIn().catch(askForToken);
    await poll();
  }
}

addEventListener("hashchange", () => {
  view = undefined;
  poll();
});
addEventListener("keydown", (event) => view?.press?.(event));

for (;;) {
  await poll();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
