// Trips over time, under the map. Brushing it sets the filter's period. Times are seconds on the dataset's wall clock.

import { current, set } from "./address.js";
import { fetchHtml } from "./swapping.js";

const [HOUR, DAY] = [3600, 86400];
const TICK_PIXELS = 84;
const TICK_STEPS = [60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
const CLICK_PIXELS = 4;
const KEY_PAUSE_MS = 350;

const format = (seconds, parts) => new Date(seconds * 1000).toLocaleString("en-GB", { timeZone: "UTC", ...parts });
const [DATE, CLOCK] = [{ day: "numeric", month: "short" }, { hour: "2-digit", minute: "2-digit" }];
export const inWords = (seconds) => format(seconds, { weekday: "short", ...DATE, ...CLOCK });
const asParameter = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 16);
const fromParameter = (name) => Date.parse(`${current().get(name)?.slice(0, 16)}Z`) / 1000;

function stepInWords(step) {
  const [count, unit] = step >= DAY ? [step / DAY, "day"] : step >= HOUR ? [step / HOUR, "hour"] : [step / 60, "minute"];
  return count === 1 ? unit : `${count} ${unit}s`;
}

/** Round times at least `least` seconds apart, each with its label. */
function ticksBetween(first, last, least) {
  const step = TICK_STEPS.find((each) => each >= least);
  const ticks = [];
  if (step) {
    for (let time = Math.ceil(first / step) * step; time < last; time += step) {
      ticks.push([time, format(time, time % DAY ? CLOCK : step > DAY ? DATE : { weekday: "short", ...DATE })]);
    }
    return ticks;
  }
  const months = [1, 3, 6].find((each) => each * 30 * DAY >= least) ?? 12 * Math.ceil(least / (365 * DAY));
  const year = new Date(first * 1000).getUTCFullYear();
  for (let month = 0, time; (time = Date.UTC(year, month) / 1000) < last; month += months) {
    if (time >= first) ticks.push([time, format(time, { month: months < 12 ? "short" : undefined, year: "numeric" })]);
  }
  return ticks;
}

export class Timeline extends EventTarget {
  constructor(element) {
    super();
    this.element = element;
    [this.bars, this.brush, this.playhead, this.ticks, this.clock] = [".bars", ".brush", ".playhead", ".ticks", ".clock"].map((name) => element.querySelector(name));
    new ResizeObserver(() => this.traffic && this.drawTicks()).observe(this.bars);
    this.bars.addEventListener("pointerdown", (event) => this.press(event));
    this.bars.addEventListener("pointermove", (event) => (this.drag ? this.follow(event) : this.describe(this.timeAt(event))));
    this.bars.addEventListener("pointerleave", () => this.describe());
    this.bars.addEventListener("pointerup", (event) => this.release(event));
    this.bars.addEventListener("pointercancel", () => this.showPeriod((this.drag = null)));
    this.bars.addEventListener("keydown", (event) => this.nudge(event));
  }

  /** With no address, or no times, there is no timeline. */
  async show(address) {
    const request = (this.request = {});
    const traffic = address && JSON.parse(await fetchHtml(address));
    if (request !== this.request) return;
    this.traffic = traffic?.counts?.length ? traffic : null;
    this.element.hidden = !this.traffic;
    if (!this.traffic) return;
    const { counts } = traffic;
    const most = Math.max(1, ...counts);
    this.bars.querySelector("svg").setAttribute("viewBox", `0 0 ${counts.length} ${most}`);
    // A single trip still has to show beside a thousand.
    const bar = (count, i) => (count ? `M${i + 0.08},${most}h0.84v${-Math.max(count, most / 30)}h-0.84z` : "");
    this.bars.querySelector("path").setAttribute("d", counts.map(bar).join(""));
    this.drawTicks();
    this.showPeriod();
    this.describe();
  }

  get span() {
    const { start, step, counts } = this.traffic;
    return [start, start + step * counts.length];
  }

  /** The filter's period, with the span's ends where it has none. */
  get period() {
    return this.span.map((end, i) => this.within(fromParameter(["since", "until"][i]) || end));
  }

  get isBrushed() {
    return current().has("since") || current().has("until");
  }

  within(time) {
    return Math.max(this.span[0], Math.min(this.span[1], time));
  }

  percent(time) {
    const [first, last] = this.span;
    return (100 * (time - first)) / (last - first);
  }

  timeAt({ clientX }) {
    const [[first, last], { left, width }] = [this.span, this.bars.getBoundingClientRect()];
    return this.within(first + ((last - first) * (clientX - left)) / width);
  }

  drawTicks() {
    const [[first, last], width] = [this.span, this.bars.clientWidth];
    const perPixel = (last - first) / Math.max(width, 1);
    const ticks = ticksBetween(first, last - perPixel * TICK_PIXELS * 0.6, perPixel * TICK_PIXELS);
    this.ticks.replaceChildren(...ticks.map(([time, textContent]) => Object.assign(document.createElement("span"), { textContent, style: `left: ${this.percent(time)}%` })));
  }

  /** Says what the bar at a time holds, or else what a bar is. */
  describe(time) {
    if (!this.traffic || !this.playhead.hidden) return;
    const { start, step, counts, elsewhen } = this.traffic;
    const hint = elsewhen ? `${elsewhen.toLocaleString("en")} lie outside.` : "Drag to filter.";
    const bar = Math.min(Math.floor((time - start) / step), counts.length - 1);
    this.clock.textContent = time ? `${inWords(start + bar * step)}: ${counts[bar].toLocaleString("en")} began` : `Trips per ${stepInWords(step)}. ${hint}`;
  }

  showPeriod(period) {
    if (!this.traffic || ((this.drag || this.nudging) && !period)) return;
    const [since, until] = (this.brushed = period ?? this.period).map((time) => this.percent(time));
    this.brush.hidden = !period && !this.isBrushed;
    Object.assign(this.brush.style, { left: `${since}%`, width: `${until - since}%` });
  }

  /** With no time, playing has stopped. */
  showPlayhead(time, note = "") {
    this.playhead.hidden = time === undefined;
    if (this.playhead.hidden) return this.describe();
    this.playhead.style.left = `${this.percent(time)}%`;
    this.clock.textContent = inWords(time) + note;
  }

  filter(period, options) {
    const [since, until] = period?.map(asParameter) ?? ["", ""];
    set({ since, until, page: "", at: "", turn: "" }, options);
  }

  moved([since, until], seconds) {
    const shift = Math.max(this.span[0] - since, Math.min(this.span[1] - until, seconds));
    return [since + shift, until + shift];
  }

  press(event) {
    if (event.button) return;
    this.drag = { from: this.timeAt(event), pixel: event.clientX, held: event.target === this.brush && this.period };
    this.bars.setPointerCapture(event.pointerId);
  }

  follow(event) {
    const [{ from, pixel, held }, { start, step }, to] = [this.drag, this.traffic, this.timeAt(event)];
    if (!(this.drag.hasMoved ||= Math.abs(event.clientX - pixel) > CLICK_PIXELS)) return;
    const edge = (time, round) => start + step * round((time - start) / step);
    const drawn = [edge(Math.min(from, to), Math.floor), edge(Math.max(from, to), Math.ceil)];
    this.showPeriod(held ? this.moved(held, step * Math.round((to - from) / step)) : drawn);
  }

  /** A click goes to that time while playing, and otherwise clears the period. */
  release(event) {
    const { drag } = this;
    this.drag = null;
    if (!drag) return;
    if (drag.hasMoved) this.filter(this.brushed);
    else if (!this.playhead.hidden) this.dispatchEvent(new CustomEvent("seek", { detail: this.timeAt(event) }));
    else if (this.isBrushed && !drag.held) this.filter(null);
  }

  nudge(event) {
    if (["Delete", "Backspace"].includes(event.key)) return this.filter(null);
    const steps = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!steps) return;
    event.preventDefault();
    const [{ start, step, counts }, [since, until]] = [this.traffic, this.brushed];
    if (this.brush.hidden) this.showPeriod([start, start + step * Math.ceil(counts.length / 10)]);
    else if (event.shiftKey) this.showPeriod([since, this.within(Math.max(since + step, until + steps * step))]);
    else this.showPeriod(this.moved(this.brushed, steps * (until - since)));
    clearTimeout(this.nudging);
    this.nudging = setTimeout(() => {
      this.nudging = null;
      this.filter(this.brushed, { replace: this.isBrushed });
    }, KEY_PAUSE_MS);
  }
}
