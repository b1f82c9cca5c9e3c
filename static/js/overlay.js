// A canvas over the map for what changes often: arrows, highlights, hovering and the lasso.
// Having Plotly draw these would take a second or more each time without a GPU.

import { dot, placeNames, scaleBar } from "./annotations.js";
import { darkScheme, freshContext, ink, outline, tellTrack, watchLasso } from "./canvas.js";
import { linesOf, nearestLine, toLat, toLon, toX, toY } from "./lines.js";
import { Pen } from "./pen.js";

export const WORLD_PIXELS = 512;
const REACH_PIXELS = 7;
const MAIN_ROUTES = 24;

export class Overlay {
  lines = [];
  highlighted = null;
  hidden = { text: "", has: () => false };
  // The stretches that tracks have just covered, while they are being played.
  movers = null;
  // Where the places' names were last written.
  labels = [];
  // Polygons of longitudes and latitudes: the lasso and the filter's area.
  rings = [];
  corridors = [];
  // The ends of the line that traffic is counted across, and whether the next drag draws one.
  gate = null;
  drawsGate = false;
  unit = { symbol: "km", metres: 1000 };

  constructor(map) {
    this.map = map;
    this.canvas = Object.assign(document.createElement("canvas"), { className: "map-overlay" });
    const { element } = map;
    element.after(this.canvas);
    element.addEventListener("pointermove", (event) => this.hover(event.buttons || this.labelAt(event) ? null : this.lineAt(event), event));
    element.addEventListener("pointerleave", () => this.hover(null));
    const drawn = (ring) => (this.drawsGate ? [ring[0], ring.at(-1)] : ring);
    watchLasso(this.canvas, {
      onDraw: (ring) => this.update({ drawing: ring && drawn(ring) }),
      onRing: (ring) => {
        const places = drawn(ring).map((pixel) => this.place(pixel)).map(([x, y]) => [toLon(x), toLat(y)]);
        if (this.drawsGate || places.length > 2) map.tell(this.drawsGate ? "gate" : "lasso", places);
      },
    });
  }

  update(changes = {}) {
    Object.assign(this, changes);
    this.frame ??= requestAnimationFrame(() => this.paint());
  }

  highlight(routes) {
    this.update({ highlighted: routes && linesOf(routes.traces), corridors: routes?.corridors ?? [] });
  }

  /** The map's centre in Mercator coordinates, and the world's width in pixels. */
  get lens() {
    const { center, zoom } = this.map.view;
    return { x: toX(center.lon), y: toY(center.lat), scale: WORLD_PIXELS * 2 ** zoom };
  }

  place([left, top]) {
    const { x, y, scale } = this.lens;
    return [x + (left - this.canvas.clientWidth / 2) / scale, y + (top - this.canvas.clientHeight / 2) / scale];
  }

  /** A line's pixels, in the copy of the world that is in view. */
  pixels({ xs, ys }, { x, y, scale } = this.lens) {
    const middle = x + Math.round(xs[xs.length >> 1] - x);
    const [left, top] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    return Array.from(xs, (each, i) => [left + (each - middle) * scale, top + (ys[i] - y) * scale]);
  }

  get shown() {
    const { minor, showsMinor } = this.map;
    return this.lines.filter(({ group }) => !this.hidden.has(group.key) && (showsMinor || !minor.has(group)));
  }

  labelAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const [x, y] = [clientX - box.left, clientY - box.top];
    return this.labels.find((label) => x > label.left && x < label.right && Math.abs(y - label.y) < 8);
  }

  lineAt({ clientX, clientY }) {
    if (!this.map.view || this.movers) return null;
    const box = this.canvas.getBoundingClientRect();
    const find = (lines) => nearestLine(lines, this.place([clientX - box.left, clientY - box.top]), REACH_PIXELS / this.lens.scale);
    const line = find(this.highlighted ?? []) ?? find(this.shown);
    return line?.id ? line : null;
  }

  hover(line, event) {
    tellTrack(line, event);
    this.map.element.classList.toggle("pointing", Boolean(line || (event && this.labelAt(event))));
    if (line !== this.hovered) this.update({ hovered: line });
  }

  paint() {
    this.frame = null;
    const context = freshContext(this.canvas, this.ratio);
    if (!this.map.view) return;
    const { lens, canvas } = this;
    const pen = new Pen(context, (line) => this.pixels(line, lens));
    if (this.movers || this.highlighted) {
      context.fillStyle = darkScheme.matches ? "#14181dc0" : "#f5f6f8c0";
      context.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
    }
    if (this.movers) this.paintMovers(pen);
    else if (this.highlighted) this.paintHighlight(pen);
    else this.paintRoutes(pen);
    if (this.hovered) pen.bold(this.hovered, ink(), 2.2);
    const { outline: edges = [], places = [] } = this.map.whole ?? {};
    [...this.rings, ...edges].forEach((ring) => outline(context, pen.pixels(lineThrough(ring))));
    if (this.gate) {
      pen.stroke(lineThrough(this.gate), ink(), 3);
      pen.pixels(lineThrough(this.gate)).forEach((end) => dot(context, end, 5, ink()));
    }
    const placed = places.map((place) => ({ ...place, pixel: pen.pixels(lineThrough([[place.lon, place.lat]]))[0] }));
    this.labels = placeNames(context, placed, [canvas.clientWidth, canvas.clientHeight]);
    scaleBar(context, this.unit, lens.scale, toLat(lens.y), [canvas.clientWidth - 16, 30]);
    if (this.drawing) outline(context, this.drawing);
  }

  /** The representatives that reach into the view, the busiest first. */
  get routesInView() {
    const { lens, canvas } = this;
    const isInView = (line) => {
      const pixels = this.pixels(line, lens);
      const spans = (axis, size) => pixels.some((pixel) => pixel[axis] > 0) && pixels.some((pixel) => pixel[axis] < size);
      return spans(0, canvas.clientWidth) && spans(1, canvas.clientHeight);
    };
    return this.shown.filter((line) => line.group.role === "representative" && isInView(line)).sort((one, other) => other.group.weight - one.group.weight);
  }

  /** The busiest routes in view are bold and the others thin, so zooming in brings out the quieter ones. */
  paintRoutes(pen) {
    const routes = this.routesInView;
    pen.context.globalAlpha = 0.25;
    this.shown.filter((line) => this.map.minor.has(line.group)).forEach((line) => pen.stroke(line, line.group.colour, 1));
    pen.context.globalAlpha = 0.75;
    routes.slice(MAIN_ROUTES).reverse().forEach((line) => pen.stroke(line, line.group.colour, 1.2));
    pen.context.globalAlpha = 1;
    routes.slice(0, MAIN_ROUTES).reverse().forEach((line) => pen.weighted(line, routes[0].group.weight));
  }

  paintHighlight(pen) {
    const [{ context }, { highlighted, corridors }] = [pen, this];
    const faint = Math.max(0.3, Math.min(0.9, 4 / Math.sqrt(highlighted.length))) / (corridors.length ? 3 : 1);
    const eventColour = getComputedStyle(this.canvas).getPropertyValue("--event");
    for (const line of highlighted) {
      const { role, colour } = line.group;
      context.globalAlpha = role === "routes" || role === "outliers" ? faint : 1;
      if (role === "opened") pen.bold(line, ink(), 2.5);
      else if (role === "event") pen.stroke(line, eventColour, corridors.length ? 4.5 : 1.8);
      else if (role !== "representative") pen.stroke(line, colour, 1.4);
      else if (!corridors.length) pen.weighted(line, 1);
    }
    context.globalAlpha = 1;
    for (const { colour, rings } of corridors) {
      const area = new Path2D(rings.map((ring) => `M${pen.pixels(lineThrough(ring)).join("L")}`).join(""));
      Object.assign(context, { fillStyle: `${colour}30`, strokeStyle: ink(), lineWidth: 1 });
      context.fill(area, "evenodd");
      context.stroke(area);
    }
    // A halt has no length to draw.
    highlighted.filter((line) => line.group.role === "event").forEach((line) => dot(context, pen.pixels(line)[0], 3.5, eventColour));
    if (!highlighted.some((line) => line.group.role === "opened")) corridors.forEach(({ colour, centre }) => pen.bold(lineThrough(centre), colour, 3));
  }

  paintMovers(pen) {
    this.movers.forEach((mover) => pen.stroke(mover, `${mover.colour}b0`, 2.2));
    this.movers.filter((mover) => mover.isUnderWay).forEach((mover) => dot(pen.context, pen.pixels(mover).at(-1), 3.8, mover.colour));
  }
}

const lineThrough = (places) => ({ xs: places.map(([lon]) => toX(lon)), ys: places.map(([, lat]) => toY(lat)) });
