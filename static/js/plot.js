// The feature plot: each track as a point. It sends the events "track" and "lasso", as the map does.

import { darkScheme, freshContext, ink, outline, tellTrack, watchLasso } from "./canvas.js";
import { pause } from "./swapping.js";

const MARGIN = 20;
const REACH_PIXELS = 9;
const ASK_AGAIN_MS = 700;
const MESSAGES = {
  waiting: "A worker is laying the tracks out…",
  failed: "The plot could not be made; the worker's log has the details. Open it again in a minute.",
  ready: "Alike tracks lie close together. Drag around points to select them.",
};

export class FeaturePlot extends EventTarget {
  hidden = { has: () => false };
  selected = null;

  constructor(figure) {
    super();
    [this.canvas, this.caption] = figure.children;
    const tell = (name, detail) => this.dispatchEvent(new CustomEvent(name, { detail }));
    watchLasso(this.canvas, {
      onDraw: (ring) => this.update({ drawing: ring }),
      onRing: (ring) => this.data && tell("lasso", ring.map((pixel) => this.place(pixel))),
      onClick: (event) => this.pointAt(event) && tell("track", this.pointAt(event).id),
    });
    this.canvas.addEventListener("pointermove", (event) => tellTrack(event.buttons ? null : this.pointAt(event), event));
    this.canvas.addEventListener("pointerleave", () => tellTrack(null));
    new ResizeObserver(() => this.update()).observe(this.canvas);
    darkScheme.addEventListener("change", () => this.update());
  }

  /** Polls `address` until the plot is ready. With no address, stops polling. */
  async show(address) {
    const request = (this.request = {});
    while (address && request === this.request) {
      const data = await fetch(address).then((response) => response.json()).catch(() => ({ state: "failed" }));
      if (request !== this.request) return;
      data.points?.forEach((point) => (point.group = data.groups[point.key]));
      const sample = data.points?.length < data.total ? ` This is a sample of ${data.points.length.toLocaleString("en")}.` : "";
      this.caption.textContent = MESSAGES[data.state] + sample;
      this.update({ data: data.points && data });
      if (data.state !== "waiting") return;
      await pause(ASK_AGAIN_MS);
    }
  }

  get shown() {
    return this.data?.points.filter((point) => !this.hidden.has(point.key)) ?? [];
  }

  /** Pixels to a unit of the layout, and where the layout's origin is, on each axis. */
  get axes() {
    return [this.canvas.clientWidth, this.canvas.clientHeight].map((pixels, i) => {
      const [low, high] = [this.data.bounds[i], this.data.bounds[i + 2]];
      const scale = (pixels - 2 * MARGIN) / (high - low || 1);
      return [scale, pixels / 2 - (scale * (low + high)) / 2];
    });
  }

  pixel(place, axes = this.axes) {
    return axes.map(([scale, origin], i) => origin + place[i] * scale);
  }

  place(pixel) {
    return this.axes.map(([scale, origin], i) => (pixel[i] - origin) / scale);
  }

  pointAt({ offsetX, offsetY }) {
    const axes = this.data && this.axes;
    let [nearest, least] = [null, REACH_PIXELS];
    for (const point of this.shown) {
      const [x, y] = this.pixel([point.x, point.y], axes);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [nearest, least] = [point, distance];
    }
    return nearest;
  }

  update(changes = {}) {
    Object.assign(this, changes);
    const context = freshContext(this.canvas);
    if (!this.data) return;
    const { shown, axes, selected } = this;
    const radius = shown.length > 1500 ? 2 : 3;
    const dot = (point, size) => {
      context.beginPath();
      context.arc(...this.pixel([point.x, point.y], axes), size, 0, 2 * Math.PI);
      context.fillStyle = point.group.colour;
      context.fill();
    };
    context.globalAlpha = selected ? 0.16 : 0.8;
    shown.forEach((point) => dot(point, radius));
    Object.assign(context, { globalAlpha: 1, strokeStyle: ink(), lineWidth: 2 });
    const chosen = shown.filter((point) => selected?.has(point.id));
    chosen.forEach((point) => dot(point, chosen.length === 1 ? 6 : radius + 0.5));
    if (chosen.length === 1) context.stroke();
    const ring = this.drawing ?? this.ring?.map((place) => this.pixel(place, axes));
    if (ring) outline(context, ring);
    this.canvas.ariaLabel = `${shown.length} tracks as points, with alike ones close together; ${chosen.length} selected`;
  }
}
