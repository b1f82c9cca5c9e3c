// A canvas over the map for what changes often: arrows, highlights, hovering and the lasso.
// Having Plotly draw these would take a second or more each time without a GPU.

import { dot, placeNames, scaleBar } from "./annotations.js";
import { darkScheme, freshContext, ink, outline, paper, tellTrack, watchLasso } from "./canvas.js";
import { linesOf, nearestLine, toLat, toLon, toX, toY } from "./lines.js";

export const WORLD_PIXELS = 512;
const REACH_PIXELS = 7;
const ARROW_EVERY_PIXELS = 170;
const MOST_ARROWS = 40;

export class Overlay {
  lines = [];
  highlighted = null;
  hidden = new Set();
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
    element.addEventListener("pointermove", (event) => this.hover(event.buttons ? null : this.lineAt(event), event));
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
    return this.lines.filter((line) => !this.hidden.has(line.group.key));
  }

  lineAt({ clientX, clientY }) {
    if (!this.map.view) return null;
    const box = this.canvas.getBoundingClientRect();
    const find = (lines) => nearestLine(lines, this.place([clientX - box.left, clientY - box.top]), REACH_PIXELS / this.lens.scale);
    const line = find(this.highlighted ?? []) ?? find(this.shown);
    return line?.id ? line : null;
  }

  hover(line, event) {
    tellTrack(line, event);
    this.map.element.classList.toggle("pointing", Boolean(line));
    if (line !== this.hovered) this.update({ hovered: line });
  }

  paint() {
    this.frame = null;
    const context = freshContext(this.canvas);
    if (!this.map.view) return;
    const lens = this.lens;
    const pixelsOf = (places) => this.pixels({ xs: places.map(([lon]) => toX(lon)), ys: places.map(([, lat]) => toY(lat)) }, lens);
    const stroke = (line, colour, width) => {
      context.beginPath();
      this.pixels(line, lens).forEach(([x, y]) => context.lineTo(x, y));
      Object.assign(context, { strokeStyle: colour, lineWidth: width });
      context.stroke();
    };
    const bold = (line, colour, width) => {
      stroke(line, paper(), width + 2.5);
      stroke(line, colour, width);
      if (width > 2) arrows(context, this.pixels(line, lens), colour);
    };
    const weighted = (line) => bold(line, line.group.colour, 1 + 5 * Math.sqrt(line.group.weight ?? 0.25));
    if (this.highlighted) {
      context.fillStyle = darkScheme.matches ? "#14181dc0" : "#f5f6f8c0";
      context.fillRect(0, 0, this.canvas.clientWidth, this.canvas.clientHeight);
      const faint = Math.max(0.3, Math.min(0.9, 4 / Math.sqrt(this.highlighted.length))) / (this.corridors.length ? 3 : 1);
      const eventColour = getComputedStyle(this.canvas).getPropertyValue("--event");
      for (const line of this.highlighted) {
        const { role, colour } = line.group;
        context.globalAlpha = role === "routes" || role === "outliers" ? faint : 1;
        if (role === "opened") bold(line, ink(), 2.5);
        else if (role === "event") stroke(line, eventColour, this.corridors.length ? 4.5 : 1.8);
        else if (role !== "representative") stroke(line, colour, 1.4);
        else if (!this.corridors.length) weighted(line);
      }
      context.globalAlpha = 1;
      for (const { colour, rings } of this.corridors) {
        const path = (places) => `M${pixelsOf(places).join("L")}`;
        Object.assign(context, { fillStyle: `${colour}30`, strokeStyle: ink(), lineWidth: 1 });
        const area = new Path2D(rings.map(path).join(""));
        context.fill(area, "evenodd");
        context.stroke(area);
      }
      // A halt has no length to draw.
      this.highlighted.filter((line) => line.group.role === "event").forEach((line) => dot(context, this.pixels(line, lens)[0], 3.5, eventColour));
      if (!this.highlighted.some((line) => line.group.role === "opened")) {
        this.corridors.forEach(({ colour, centre }) => bold({ xs: centre.map(([lon]) => toX(lon)), ys: centre.map(([, lat]) => toY(lat)) }, colour, 3));
      }
    } else {
      this.shown.filter((line) => line.group.role === "representative").forEach(weighted);
    }
    if (this.hovered) bold(this.hovered, ink(), 2.2);
    const { outline: edges = [], places = [] } = this.map.whole ?? {};
    [...this.rings, ...edges].forEach((ring) => outline(context, pixelsOf(ring)));
    if (this.gate) {
      const ends = pixelsOf(this.gate);
      Object.assign(context, { strokeStyle: ink(), lineWidth: 3 }).stroke(new Path2D(`M${ends.join("L")}`));
      ends.forEach((end) => dot(context, end, 5, ink()));
    }
    placeNames(context, places.map(({ name, lon, lat }) => ({ name, pixel: pixelsOf([[lon, lat]])[0] })));
    scaleBar(context, this.unit, lens.scale, toLat(lens.y), [this.canvas.clientWidth - 16, 30]);
    if (this.drawing) outline(context, this.drawing);
  }
}

/** Arrowheads at even steps along a line, and at least one. */
function arrows(context, points, colour) {
  const legs = points.slice(1).map(([x, y], i) => [x - points[i][0], y - points[i][1]]);
  const length = legs.reduce((sum, leg) => sum + Math.hypot(...leg), 0);
  const step = length / Math.min(Math.ceil(length / ARROW_EVERY_PIXELS), MOST_ARROWS);
  // Off the middle, so that the arrows of a route and of its return do not cover each other.
  let ahead = step * 0.7;
  legs.forEach(([dx, dy], i) => {
    const leg = Math.hypot(dx, dy);
    for (; ahead < leg; ahead += step) {
      context.save();
      context.translate(points[i][0] + (dx * ahead) / leg, points[i][1] + (dy * ahead) / leg);
      context.rotate(Math.atan2(dy, dx));
      const head = new Path2D("M8,0 L-6,6.5 L-3,0 L-6,-6.5 Z");
      Object.assign(context, { fillStyle: colour, strokeStyle: paper(), lineWidth: 2 });
      context.stroke(head);
      context.fill(head);
      context.restore();
    }
    ahead -= leg;
  });
}
