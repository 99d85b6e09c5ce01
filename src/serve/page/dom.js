// Elements are only ever built from nodes and text, so no name can become markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") for (const [key, text] of Object.entries(value)) node.style.setProperty(key, text);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  show(node, children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces a node's children. Lists are flattened, and `false` and `null` left out. */
export function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
}

const shown = new WeakMap();

/** The same, but only if `facts` have changed, so that a poll does not disturb a selection, a focus or a click. */
export function showIfChanged(node, facts, render) {
  const text = JSON.stringify(facts);
  if (shown.get(node) === text) return;
  shown.set(node, text);
  show(node, render());
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

let zone;

/** Times then show as the plant's clocks do, wherever the browser is. */
export function useZone(name) {
  try {
    zone = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    zone = undefined; // the job goes by its machine's zone, which has no name
  }
}

// Swedish writes dates and times as ISO 8601 does.
export const dayOf = (time) => new Date(time).toLocaleDateString("sv", { timeZone: zone });
export const clockOf = (time) => new Date(time).toLocaleTimeString("sv", { timeZone: zone });
export const timeOf = (time) => (dayOf(time) === dayOf(Date.now()) ? "" : `${dayOf(time)} `) + clockOf(time);
