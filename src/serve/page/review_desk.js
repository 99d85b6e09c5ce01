// What a person can do in a review, apart from how it looks.
import { get, post, route } from "./api.js";
import { loadPhoto } from "./picture.js";

export class Desk {
  review; // as /api/review gives it
  photos = [];
  photo; // as loadPhoto gives it. Undefined if it cannot be shown
  checksum = route().photo;
  selected;
  confirmed = new Set(); // the ids of the photo's objects that were looked at
  drawing; // undefined, or `{points, isDone}`
  message = "";
  #undoing = [];
  #queue = Promise.resolve();

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** Keys come faster than answers, so each action waits for the one before. */
  do(action) {
    this.#queue = this.#queue.then(() => action.call(this)).catch((error) => (this.message = error.message)).then(this.onChange);
    return this.#queue;
  }

  /** For a key or a button. It is dropped if another photo has come by its turn, as nobody has seen that one. */
  act(action) {
    const seen = this.photo;
    return this.do(() => this.photo?.checksum === seen?.checksum && action(this));
  }

  get who() {
    return localStorage.getItem("velours who") ?? "";
  }

  get auditedPhoto() {
    return this.review?.round?.next;
  }

  get isAuditing() {
    return Boolean(this.auditedPhoto) && this.auditedPhoto === this.checksum;
  }

  get canUndo() {
    return this.#undoing.length > 0 || this.photo?.corrections.length > 0 || Boolean(this.isAuditing && this.review.round.last);
  }

  async refresh() {
    const review = await get("review", { entry: route().entry });
    // While a review is being counted in, a batch has no figures for a moment.
    this.review = review.lot?.limits || !this.review ? review : { ...review, lot: this.review.lot };
    if (this.photos.length > 0) return;
    [this.photos, this.hasMore] = [review.photos, review.has_more];
    const first = this.checksum ?? this.auditedPhoto ?? this.photos[0]?.checksum;
    if (first && !this.photo) await this.open(first);
  }

  async open(checksum, selectedId) {
    if (checksum !== this.checksum) this.confirmed.clear();
    this.checksum = checksum;
    this.drawing = undefined;
    this.photo = await loadPhoto(checksum, "large").catch(() => undefined);
    this.selected = this.photo?.objects.find((object) => object.id === selectedId) ?? this.photo?.objects[0];
  }

  async turn(step) {
    const place = this.photos.findIndex((photo) => photo.checksum === this.checksum) + step;
    if (place >= this.photos.length && this.hasMore) {
      const more = await get("review", { entry: route().entry, skip: this.photos.length });
      const known = new Set(this.photos.map((photo) => photo.checksum));
      this.photos.push(...more.photos.filter((photo) => !known.has(photo.checksum)));
      this.hasMore = more.has_more;
    }
    // A watch may have newer photos by now.
    if (place < 0) [this.photos, this.hasMore] = [this.review.photos, this.review.has_more];
    const next = this.photos[place < 0 ? Math.max(this.photos.findIndex((photo) => photo.checksum === this.checksum) - 1, 0) : place];
    this.message = "";
    if (next) await this.open(next.checksum);
  }

  #after(step) {
    const objects = this.photo?.objects ?? [];
    return objects.at((objects.indexOf(this.selected) + step) % objects.length);
  }

  select(step) {
    this.selected = this.#after(step);
  }

  confirm() {
    if (this.selected) this.confirmed.add(this.selected.id);
    this.select(1);
  }

  async #correct(change) {
    const { checksum } = this;
    const done = await post("corrections", { photo: checksum, who: this.who, ...change });
    this.#undoing.push(() => this.#undoCorrection(checksum, done));
    this.message = `You ${done.text}.`;
    this.confirmed.add(done.object);
    await this.open(checksum, this.#after(1)?.id);
    await this.refresh();
  }

  async #undoCorrection(checksum, { number, object }) {
    await post("corrections/undo", { number, who: this.who });
    this.confirmed.delete(object);
    await this.open(checksum, object);
  }

  /** Names the object that was just drawn, or else the selected one. */
  async name(className) {
    if (!className) return;
    if (this.drawing?.isDone) return this.#correct({ class: className, outline: this.drawing.points });
    if (this.drawing || !this.selected) return;
    return this.selected.class === className ? this.confirm() : this.#correct({ object: this.selected.id, class: className });
  }

  async remove() {
    if (this.selected && !this.drawing) await this.#correct({ object: this.selected.id, class: null });
  }

  toggleDrawing() {
    this.drawing = this.drawing || !this.photo ? undefined : { points: [] };
  }

  async #undoCheck(checksum) {
    await post("audit/check", { photo: checksum, outcome: "undone", who: this.who });
    await this.open(checksum);
  }

  /** What was done here comes first, then the photo's earlier corrections, and then the audit's last check. */
  async undo() {
    if (!this.canUndo) return;
    const correction = this.photo?.corrections.at(-1);
    if (this.#undoing.length > 0) await this.#undoing.pop()();
    else if (correction) await this.#undoCorrection(this.checksum, correction);
    else await this.#undoCheck(this.review.round.last);
    this.message = "Undone.";
    await this.refresh();
  }

  async audit() {
    if (!this.auditedPhoto) await post("audit/draw", { entry: route().entry ?? 0 });
    await this.refresh();
    this.message = "";
    await this.open(this.auditedPhoto);
  }

  async check(outcome) {
    if (!this.isAuditing || this.drawing || (outcome === "confirmed" && !this.photo)) return;
    const { checksum } = this;
    await post("audit/check", { photo: checksum, outcome, who: this.who });
    this.#undoing.push(() => this.#undoCheck(checksum));
    await this.refresh();
    this.message = this.auditedPhoto ? "" : "This round is complete.";
    if (this.auditedPhoto) await this.open(this.auditedPhoto);
  }
}
