// The areas of an image map, which have no box and are drawn by the image that uses them.

import { boxOf, isSeen } from "./sight.js";

/** An area may be a thin or hollow shape, so its box is tried on a grid, from the middle out. */
const AREA_GRID = [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9, 0.02, 0.98];

/** The image that shows el, if el is an area. @param {Element} el @returns {HTMLImageElement | undefined} */
export function imageOfArea(el) {
  const map = el.localName === "area" && el.closest("map");
  if (!map) return undefined;
  const images = /** @type {Document} */ (el.getRootNode()).querySelectorAll("img");
  return [...images].find(
    (image) => image.useMap.length > 1 && [map.name, map.id].includes(image.useMap.slice(1)) && isSeen(image),
  );
}

/** @param {Element} area @param {HTMLImageElement} image */
export function boxOfArea(area, image) {
  const box = image.getBoundingClientRect(),
    scale = box.width / image.offsetWidth || 1;
  const shape = area.getAttribute("shape")?.toLowerCase() ?? "rect";
  if (shape === "default") return box;
  const numbers = (area.getAttribute("coords")?.match(/-?[\d.]+/g) ?? []).slice(0, 2000).map(Number);
  const [x, y, radius] = numbers,
    corners = shape.startsWith("circ") ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const xs = corners.filter((_, i) => i % 2 === 0),
    ys = corners.filter((_, i) => i % 2 === 1);
  const left = Math.max(box.left, box.left + Math.min(...xs) * scale),
    right = Math.min(box.right, box.left + Math.max(...xs) * scale);
  const top = Math.max(box.top, box.top + Math.min(...ys) * scale),
    bottom = Math.min(box.bottom, box.top + Math.max(...ys) * scale);
  return right > left && bottom > top ? new DOMRect(left, top, right - left, bottom - top) : new DOMRect();
}

/** @param {Element} area */
export function* pointsInArea(area) {
  const { left, top, width, height } = boxOf(area);
  for (const down of AREA_GRID)
    for (const across of AREA_GRID) yield { x: left + width * across, y: top + height * down };
}
