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
  const label = ({ box: [left, top, right, bottom], class: name }) =>
    svg("text", { x: (left + right) / 2, y: (top + bottom) / 2, "font-size": width / 55, "stroke-width": width / 300 }, name);
  return svg("svg", { viewBox: `0 0 ${width} ${height}` },
    svg("g", { transform: `scale(${1 / photo.outline_scale})` }, photo.objects.map(shape)),
    photo.objects.filter((object) => photo.objects.length <= 40 || object === selected).map(label));
}

export const picture = (photo, overlay = outlines(photo)) =>
  html("div", { class: "picture", style: { "--ratio": photo.size[0] / photo.size[1] } }, photo.image, overlay);
