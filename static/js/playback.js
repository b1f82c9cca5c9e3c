// Plays the tracks as they moved, fetching them a window of time ahead.

import { say } from "./editing.js";
import { floats, toX, toY } from "./lines.js";
import { fetchHtml } from "./swapping.js";

// At the usual pace a typical trip takes this long on screen, unless the whole period would then be too short.
const TRIP_S = 3;
const SHORTEST_S = 8;
const WINDOW_S = 6;
const TAIL_S = 0.9;
const LONGEST_FRAME_MS = 250;
const byId = (id) => document.getElementById(id);

/** The part of a track between two times, as points in Mercator. */
function stretchOf({ start, end, xs, ys }, from, to) {
  const [first, last] = [from, to].map((time) => Math.max(0, Math.min(1, (time - start) / (end - start || 1))) * (xs.length - 1));
  const indices = [first, ...[...xs.keys()].filter((i) => i > first && i < last), last];
  const at = (values) => indices.map((i) => values[Math.floor(i)] + (i % 1) * (values[Math.ceil(i)] - values[Math.floor(i)]));
  return { xs: at(xs), ys: at(ys) };
}

export class Playback {
  /** `address` gives where the tracks in view are fetched from. */
  constructor(timeline, overlay, address) {
    Object.assign(this, { timeline, overlay, address });
    byId("play").addEventListener("click", () => (this.session ? this.pause() : this.play()));
    byId("stop").addEventListener("click", () => this.stop());
    byId("pace").addEventListener("change", () => this.session && this.play());
    timeline.addEventListener("seek", ({ detail }) => this.play(detail));
  }

  /** Goes on with other tracks, or in another period. */
  refresh() {
    if (this.session && this.timeline.traffic) this.play();
    else this.stop();
  }

  pause() {
    this.session = null;
    byId("play").textContent = "Play";
  }

  stop() {
    this.pause();
    this.time = undefined;
    if (document.activeElement === byId("stop")) byId("play").focus();
    byId("stop").hidden = true;
    this.timeline.showPlayhead();
    this.overlay.update({ movers: null });
  }

  async play(from = this.time) {
    const [session, [first, last]] = [(this.session = {}), this.timeline.period];
    const rate = Math.max(1, Math.min(this.timeline.traffic.typical / TRIP_S, (last - first) / SHORTEST_S)) * byId("pace").value;
    const isOn = () => session === this.session && this.time < last;
    this.time = from >= first && from < last ? from : first;
    byId("play").textContent = "Pause";
    byId("stop").hidden = false;
    this.timeline.showPlayhead(this.time);
    try {
      for (let coming = this.load(this.time, rate); isOn(); ) {
        const { tracks, until, next, is_sample: isSample } = await coming;
        if (!isOn()) break;
        // A stretch with no traffic is skipped.
        if (!tracks.length) this.time = next ?? last;
        coming = this.load(tracks.length ? until : this.time, rate);
        for (let before = performance.now(); isOn() && tracks.length && this.time < until; ) {
          this.draw(tracks, rate, isSample);
          await new Promise(requestAnimationFrame);
          // A hidden tab gets no frames, and goes on from where it was.
          if (isOn()) this.time += (rate * Math.min(performance.now() - before, LONGEST_FRAME_MS)) / 1000;
          before = performance.now();
        }
      }
    } catch (error) {
      console.error(error);
      say("refused", "The tracks could not be played. Check that Trajsite is running.");
    }
    if (session === this.session) this.stop();
  }

  async load(from, rate) {
    const window = new URLSearchParams({ start: from - rate * TAIL_S, seconds: rate * (TAIL_S + WINDOW_S) });
    const found = JSON.parse(await fetchHtml(`${this.address()}&${window}`));
    const tracks = found.tracks.map((track) => ({ ...track, xs: Array.from(floats(track.lon), toX), ys: Array.from(floats(track.lat), toY) }));
    return { ...found, tracks, until: from + rate * WINDOW_S };
  }

  draw(tracks, rate, isSample) {
    const [now, earlier] = [this.time, this.time - rate * TAIL_S];
    const movers = tracks
      .filter(({ start, end }) => start <= now && end >= earlier)
      .map((track) => ({ colour: track.colour, isUnderWay: track.end >= now, ...stretchOf(track, earlier, now) }));
    this.timeline.showPlayhead(now, isSample ? " · a sample" : ` · ${movers.filter((each) => each.isUnderWay).length} moving`);
    this.overlay.update({ movers });
  }
}
