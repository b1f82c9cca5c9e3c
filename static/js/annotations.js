// What the map's overlay writes: the names of places, and the scale bar.

import { ink, paper } from "./canvas.js";

const EQUATOR_M = 40075017;
const BAR_PIXELS = 110;
// The toolbar and the scale bar lie along the top.
const TOP_PIXELS = 44;
// The status and the credit lie along the bottom.
const BOTTOM_PIXELS = 44;
const PIXELS_A_NAME = 42000;

function write(context, text, x, y) {
  Object.assign(context, { font: "500 12px Inter, system-ui, sans-serif", strokeStyle: paper(), fillStyle: ink(), lineWidth: 3.5 });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

export function dot(context, [x, y], radius, colour) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: colour, strokeStyle: paper(), lineWidth: 3 });
  context.stroke();
  context.fill();
}

/** The busiest places in view are named, unless that would cover another name. Gives where each was written. */
export function placeNames(context, places, [width, height]) {
  const labels = [];
  context.font = "500 12px Inter, system-ui, sans-serif";
  for (const { id, name, pixel: [x, y] } of places) {
    if (labels.length > (width * height) / PIXELS_A_NAME) break;
    const [left, right] = [x - 6, x + 12 + context.measureText(name).width];
    if (x < 0 || right > width || y < TOP_PIXELS || y > height - BOTTOM_PIXELS) continue;
    if (labels.some((other) => left < other.right && right > other.left && Math.abs(y - other.y) < 20)) continue;
    labels.push({ id, left, right, y });
    dot(context, [x, y], 3, ink());
    write(context, name, x + 7, y + 4);
  }
  return labels;
}

/** `unit` has a `symbol` and its `metres`. The world is `scale` pixels wide. */
export function scaleBar(context, { symbol, metres }, scale, lat, [right, bottom]) {
  const perPixel = (EQUATOR_M * Math.cos((lat * Math.PI) / 180)) / scale;
  if (perPixel * BAR_PIXELS < metres / 2) [symbol, metres] = ["m", 1];
  const most = (perPixel * BAR_PIXELS) / metres;
  const power = 10 ** Math.floor(Math.log10(most));
  const count = [5, 2, 1].map((step) => step * power).find((each) => each <= most);
  const left = right - (count * metres) / perPixel;
  const bar = new Path2D(`M${left},${bottom - 5} V${bottom} H${right} V${bottom - 5}`);
  for (const [strokeStyle, lineWidth] of [[paper(), 4], [ink(), 1.5]]) Object.assign(context, { strokeStyle, lineWidth }).stroke(bar);
  // A long distance over a short bar has to overhang to the left, away from the map's edge.
  context.textAlign = "right";
  write(context, `${count.toLocaleString("en")} ${symbol}`, right - 5, bottom - 6);
  context.textAlign = "start";
}
