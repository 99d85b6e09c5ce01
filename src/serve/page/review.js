// Audits and corrections.
import { counted, html, show, showIfChanged, svg } from "./dom.js";
import { limitText, modelCheck, reading, swatch, tag } from "./figures.js";
import { titleOf } from "./now.js";
import { outlines, picture } from "./picture.js";
import { Desk } from "./review_desk.js";

const keys = {
  " ": (desk) => desk.confirm(),
  ArrowDown: (desk) => desk.select(1),
  ArrowUp: (desk) => desk.select(-1),
  ArrowRight: (desk) => desk.turn(1),
  ArrowLeft: (desk) => desk.turn(-1),
  x: (desk) => desk.remove(),
  Delete: (desk) => desk.remove(),
  d: (desk) => desk.toggleDrawing(),
  Escape: (desk) => (desk.drawing = undefined),
  u: (desk) => desk.undo(),
  Enter: (desk) => desk.check("confirmed"),
  s: (desk) => desk.check("skipped"),
  ...Object.fromEntries([..."1234567890"].map((digit, index) => [digit, (desk) => desk.name(desk.photo?.classes[index])])),
};

function button(desk, label, key, action, attributes = {}) {
  // A button that kept the focus would take the next Enter or Space for itself.
  const click = (event) => {
    if (event.detail > 0) event.currentTarget.blur();
    desk.act(action);
  };
  return html("button", { ...attributes, onclick: click }, key && html("kbd", {}, key), label);
}

/** A drag traces an outline. */
function addTracing(desk, overlay) {
  const { drawing } = desk;
  const trace = svg("polygon", { class: "trace", points: drawing.points.join(" ") });
  overlay.append(trace);
  overlay.classList.add("drawing");
  const add = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(overlay.getScreenCTM().inverse());
    const [lastX, lastY] = drawing.points.at(-1) ?? [Infinity, Infinity];
    if (Math.hypot(x - lastX, y - lastY) < desk.photo.size[0] / 400 || drawing.points.length >= 2000) return;
    drawing.points.push([Math.round(x), Math.round(y)]);
    trace.setAttribute("points", drawing.points.join(" "));
  };
  overlay.onpointerdown = (event) => {
    overlay.setPointerCapture(event.pointerId);
    drawing.points = [];
    add(event);
  };
  overlay.onpointermove = (event) => overlay.hasPointerCapture(event.pointerId) && add(event);
  overlay.onpointerup = () => desk.do(() => (drawing.isDone = drawing.points.length >= 3));
}

function stage(desk) {
  const { photo } = desk;
  if (!photo) return html("p", { class: "blank" }, desk.checksum ? "This photo has left its folder, or has changed." : "There is no photo to review here.");
  const overlay = outlines(photo, { selected: !desk.drawing && desk.selected, onSelect: (object) => desk.drawing || desk.do(() => (desk.selected = object)) });
  if (desk.drawing) addTracing(desk, overlay);
  return picture(photo, overlay, desk.selected);
}

function hint({ drawing, selected, message, photo, confirmed }) {
  if (drawing) return drawing.isDone ? "Now choose its class." : "Drag around the missed object. Esc cancels.";
  const object = selected && `Object ${photo.objects.indexOf(selected) + 1} of ${photo.objects.length}: ${selected.class}, ${selected.is_corrected ? "corrected" : `score ${selected.score.toFixed(2)}`}.`;
  const isThrough = photo?.objects.every((one) => confirmed.has(one.id));
  return [message, photo && (isThrough ? "No object is left to look at. Is one missing?" : object)].filter(Boolean).join(" ");
}

function tools(desk) {
  const { photo, selected, drawing } = desk;
  const hasObject = selected && !drawing;
  return [
    html("p", { class: "hint", role: "status" }, hint(desk)),
    html("div", { class: "actions" }, photo?.classes.map((name, index) =>
      button(desk, [swatch(name), name], index < 10 && String((index + 1) % 10), () => desk.name(name), {
        disabled: !hasObject && !drawing?.isDone,
        "aria-pressed": String(Boolean(hasObject) && selected.class === name),
      }))),
    html("div", { class: "actions" },
      button(desk, "Confirm", "Space", keys[" "], { disabled: !hasObject }),
      button(desk, "Remove", "X", keys.x, { disabled: !hasObject }),
      button(desk, "Draw a missed one", "D", keys.d, { disabled: !photo, "aria-pressed": String(Boolean(drawing)) }),
      button(desk, "Undo", "U", keys.u, { disabled: !desk.canUndo })),
  ];
}

function auditCard(desk) {
  const { round, lot, next_round: size } = desk.review;
  const isSettled = lot?.model_check === "audited" && lot.verdict !== "inconclusive" && !desk.review.lacks_review;
  const content = desk.auditedPhoto
    ? [html("progress", { max: round.photos, value: round.checked }),
      html("p", { class: "quiet" }, `${round.checked} of ${counted(round.photos, "drawn photo")} checked. Mend each one, then confirm it. The lot can pass once all are.`),
      html("div", { class: "actions" }, desk.isAuditing
        ? [button(desk, "The photo is right", "Enter", keys.Enter, { class: "primary", disabled: !desk.photo }), button(desk, "Cannot tell", "S", keys.s)]
        : button(desk, "Go on with the audit", null, () => desk.audit(), { class: "primary" }))]
    : [html("p", { class: "quiet" }, isSettled ? "The audit has settled the verdict." : "Photos drawn at random measure the model's errors on this lot, and correct all its shares."),
      html("div", { class: "actions" }, button(desk, size ? `Draw ${counted(size, round ? "more photo" : "photo")}` : "No photo to draw", null, () => desk.audit(), { class: !isSettled && "primary", disabled: size === 0 || !lot?.limits }))];
  return [html("h2", {}, "Audit", round?.is_of_earlier_lot && html("span", { class: "quiet" }, "of an earlier lot")), content];
}

function lotCard({ lot, lacks_review: isBehind, update_error: error }, isStopped) {
  if (!lot?.limits) return html("p", { class: "quiet" }, "No figures yet.");
  const stuck = error ? `Your work is saved, and counts at the job's next run: ${error}` : isStopped && "Your work is saved, and counts when the job runs again.";
  return [
    html("div", { class: "row" }, html("h2", {}, titleOf(lot)), tag(lot)),
    (isBehind || lot.is_pending) && html("p", { class: "ink inconclusive" }, "Not final"),
    html("p", { class: "quiet" }, isBehind ? stuck || "Counting your work in…" : `${modelCheck[lot.model_check]} · ${counted(lot.photos ?? 0, "photo")}`),
    lot.limits.map((limit) => reading(`${limit.name}, ${limitText(limit)}`, limit)),
    lot.verdict === "inconclusive" && html("ul", { class: "remarks" }, lot.remarks?.map((remark) => html("li", {}, remark))),
  ];
}

export function reviewView(node) {
  const [head, frame, bar] = ["row", "stage", "tools"].map((name) => html("div", { class: name }));
  const [lot, audit] = ["figures", "audit"].map((name) => html("section", { class: `card ${name}` }));
  const desk = new Desk(render);
  const remember = (event) => localStorage.setItem("velours who", event.target.value);
  const who = html("label", { class: "card who" }, html("span", { class: "quiet" }, "Your name, for the record"), html("input", { value: desk.who, maxlength: 24, oninput: remember }));
  show(node, html("section", { class: "card desk" }, head, frame, bar), html("div", { class: "side" }, audit, lot, who));
  let isStopped = false;

  function render() {
    if (!desk.review) return show(frame, html("p", { class: "blank" }, desk.message));
    const { photo, drawing, selected } = desk;
    const shown = [desk.checksum, photo?.corrections, photo?.objects, selected?.id, Boolean(drawing), drawing?.isDone];
    showIfChanged(head, [photo?.name, desk.isAuditing], () => [html("h2", {}, html("span", { class: "name", title: photo?.name }, photo?.name), desk.isAuditing && html("span", { class: "tag none" }, "drawn for the audit")),
      html("div", { class: "actions" }, button(desk, "←", null, keys.ArrowLeft, { "aria-label": "Previous photo" }), button(desk, "→", null, keys.ArrowRight, { "aria-label": "Next photo" }))]);
    showIfChanged(frame, shown, () => stage(desk));
    showIfChanged(bar, [shown, hint(desk), desk.canUndo], () => tools(desk));
    showIfChanged(audit, [desk.review.round, desk.review.next_round, desk.review.lot?.verdict, desk.review.lacks_review, desk.checksum], () => auditCard(desk));
    show(lot, lotCard(desk.review, isStopped));
  }

  return {
    update(status) {
      isStopped = status.state === "stopped";
      return desk.do(desk.refresh);
    },
    press(event) {
      const action = keys[event.key] ?? keys[event.key.toLowerCase()];
      const isTaken = event.target.matches("input, select") || (event.target.matches("button, a") && [" ", "Enter"].includes(event.key));
      // A key that is held down must not confirm photos that nobody has seen.
      const isHeld = event.repeat && !event.key.startsWith("Arrow");
      if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (!isHeld) desk.act(action);
    },
  };
}
