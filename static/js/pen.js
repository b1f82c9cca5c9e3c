// How the overlay draws a line.

import { paper } from "./canvas.js";

const ARROW_EVERY_PIXELS = 170;
const MOST_ARROWS = 40;
// An arrowhead would hide a shorter line.
const SHORTEST_ARROWED_PIXELS = 45;

export class Pen {
  /** `pixels` gives a line's points on the canvas. */
  constructor(context, pixels) {
    Object.assign(this, { context, pixels });
  }

  stroke(line, colour, width) {
    this.context.beginPath();
    this.pixels(line).forEach(([x, y]) => this.context.lineTo(x, y));
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  bold(line, colour, width) {
    this.stroke(line, paper(), width + 1.6);
    this.stroke(line, colour, width);
    if (width > 2) arrows(this.context, this.pixels(line), colour);
  }

  /** As wide as the root of its share of the heaviest line's traffic. */
  weighted(line, heaviest) {
    this.bold(line, line.group.colour, 1 + 4.5 * Math.sqrt((line.group.weight ?? 0.25) / (heaviest || 1)));
  }
}

/** Arrowheads at even steps along a line. */
function arrows(context, points, colour) {
  const legs = points.slice(1).map(([x, y], i) => [x - points[i][0], y - points[i][1]]);
  const length = legs.reduce((sum, leg) => sum + Math.hypot(...leg), 0);
  if (length < SHORTEST_ARROWED_PIXELS) return;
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
