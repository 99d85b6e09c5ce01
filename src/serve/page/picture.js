// A photo with its objects' outlines.
import { address, get } from "./api.js";
import { html, svg } from "./dom.js";
import { colourOf } from "./figures.js";

/** Gives the photo's facts once its pixels have come too, so that no outline shows over another frame. */
export async function loadPhoto(checksum, size) {
  const image = html("img", { src: address("photo.jpg", { photo: checksum, size }), alt: "", draggable: "false" });
  const [photo] = await Promise.all([get("photo", { photo: checksum }), image.decode()]);
  return { ...photo, image };
}

/** The SVG's units are the photo's pixels. */
export function outlines(photo, { selected, onSelect } = {}) {
  const [width, height] = photo.size;
  const shape = (object) =>
    svg("path", {
      d: object.outline,
      class: object === selected ? "object selected" : "object",
      style: { color: colourOf(object.class) },
      onclick: () => onSelect?.(object),
    }, svg("title", {}, object.class));
  return svg("svg", { viewBox: `0 0 ${width} ${height}` }, svg("g", { transform: `scale(${1 / photo.outline_scale})` }, photo.objects.map(shape)));
}

/** Names keep their size whatever the picture's. Where they would hide it, only the selected object has one. */
function labels({ objects, size: [width, height] }, selected) {
  const place = (middle) => `${Math.min(Math.max(100 * middle, 2), 98)}%`;
  const label = ({ box: [left, top, right, bottom], class: name }) => {
    const x = place((left + right) / 2 / width);
    return html("span", { style: { left: x, top: place((top + bottom) / 2 / height), translate: `-${x} -50%` } }, name);
  };
  return objects.filter((object) => objects.length <= 25 || object === selected).map(label);
}

export const picture = (photo, overlay = outlines(photo), selected = undefined) =>
  html("div", { class: "picture", style: { "--ratio": photo.size[0] / photo.size[1] } }, photo.image, overlay, labels(photo, selected));
