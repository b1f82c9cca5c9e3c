// Draws routes with Plotly, fitted to the data. It sends the events "track", "place", "lasso" and "gate".

import { basemapStyle, giveUpTiles } from "./basemap.js";
import { darkScheme } from "./canvas.js";
import { linesOf, toLat, toLon, toX, toY } from "./lines.js";
import { Overlay, WORLD_PIXELS } from "./overlay.js";
import { pause } from "./swapping.js";

const WORLD = [-160, -55, 160, 70];
const TILE_PATIENCE_MS = 15000;
const SETTLE_MS = 350;
const PADDING = 0.88;
// Each trace costs Plotly time, so it gets only the busiest clusters. The overlay draws the minor ones.
const MOST_TRACES = 24;
const MOST_MINOR_TRACKS = 300;
const CROWDED_TRACES = 10;
// Zooming in by this much brings out the single tracks.
const DETAIL_ZOOM = 1.5;

function fitted([west, south, east, north], { clientWidth, clientHeight }, share = PADDING) {
  const [top, bottom] = [toY(north), toY(south)];
  const scale = Math.min((clientWidth * 360) / (east - west), clientHeight / (bottom - top));
  return {
    center: { lon: (west + east) / 2, lat: toLat((bottom + top) / 2) },
    zoom: Math.max(0, Math.min(16, Math.log2((share * scale) / WORLD_PIXELS))),
  };
}

function isNear(one, other) {
  const apart = Math.hypot(one.center.lon - other.center.lon, one.center.lat - other.center.lat);
  return Math.abs(one.zoom - other.zoom) < 0.1 && (apart / 360) * WORLD_PIXELS * 2 ** one.zoom < 20;
}

// Plotly interprets HTML in labels, so it gets no user text; the overlay shows the tooltips instead.
function plotlyTrace({ colour, role, lon, lat, count }, isOverview) {
  return {
    type: "scattermap",
    mode: "lines",
    lon,
    lat,
    line: { color: colour, width: role === "outliers" ? 1 : 1.3 },
    // The more routes lie on each other, the fainter each can be.
    opacity: Math.max(0.25, Math.min(0.75, 4 / Math.sqrt(count))) * (isOverview ? 0.5 : 1),
    hoverinfo: "skip",
  };
}

export class RouteMap extends EventTarget {
  requests = 0;
  minor = new Set();
  drawing = new Promise((resolve) => (window.Plotly ? resolve() : document.getElementById("plotly").addEventListener("load", resolve)));

  constructor(element, status) {
    super();
    this.element = element;
    this.status = status;
    this.overlay = new Overlay(this);
    this.addButtons();
    darkScheme.addEventListener("change", () => this.redraw());
    element.addEventListener("dblclick", (event) => this.zoomAt(event), true);
  }

  tell(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }

  /** Plotly has no call that tells where its map is while it moves, so this reaches the MapLibre map inside. */
  get inner() {
    return this.element._fullLayout?.map?._subplot?.map;
  }

  get view() {
    if (!this.inner) return this.home;
    const { lng, lat } = this.inner.getCenter();
    return { center: { lon: lng, lat }, zoom: this.inner.getZoom() };
  }

  /** West, south, east and north. */
  get bounds() {
    const { clientWidth, clientHeight } = this.element;
    const [[left, top], [right, bottom]] = [[0, 0], [clientWidth, clientHeight]].map((pixel) => this.overlay.place(pixel));
    return [toLon(left), toLat(bottom), toLon(right), toLat(top)];
  }

  /** Plotly never finishes a drawing that overlaps another, so each waits its turn. */
  inTurn(work) {
    return (this.drawing = this.drawing.then(work).catch((error) => {
      console.error(error);
      this.status.textContent = "The map could not be drawn. It needs WebGL and a connection to Trajsite.";
    }));
  }

  /** Fits the map to the routes, unless they fill about the same view as before or `stay` is set. */
  show(address, stay = false) {
    const request = ++this.requests;
    this.address = address;
    // The first routes come while Plotly is still loading.
    const early = request === 1 && fetch(address);
    return this.inTurn(async () => {
      if (request !== this.requests) return;
      this.whole = await (await (early || fetch(address))).json();
      const view = fitted(this.whole.bounds ?? WORLD, this.element);
      const moves = !this.home || !(stay || isNear(this.home, view));
      this.home = view;
      if (moves) this.landView = view;
      await this.draw(moves ? this.whole : await this.inView(), moves ? view : null);
      this.element.dataset.drawn = address;
    });
  }

  /** The routes to draw. If only a sample was loaded, zooming in fetches more for the visible area. */
  async inView() {
    if (!this.fills || this.whole.shown === this.whole.total || this.view.zoom < this.home.zoom + 0.3) return this.whole;
    const [west, south, east, north] = this.bounds.map((degrees) => degrees.toFixed(5));
    const address = new URL(this.address, location);
    address.searchParams.set("viewport", [west, south, east, south, east, north, west, north]);
    return (await fetch(address)).json();
  }

  fillIn() {
    // Drawing also fires "moveend", with unchanged bounds; ignore that.
    if (String(this.bounds) === this.filled) return;
    this.filled = String(this.bounds);
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.inTurn(async () => {
      const routes = await this.inView();
      if (routes !== this.routes || this.isOverview !== this.isOverviewAt(this.view)) await this.draw(routes);
    }), SETTLE_MS);
  }

  redraw() {
    this.inTurn(() => this.routes && this.draw(this.routes));
  }

  setHidden(hidden) {
    if (hidden.text === this.overlay.hidden.text) return;
    this.overlay.update({ hidden });
    this.redraw();
  }

  moveTo({ center, zoom }) {
    this.inTurn(() => this.inner?.jumpTo({ center: [center.lon, center.lat], zoom }));
  }

  /** Whatever its `doubleClick` setting says, Plotly would jump back to the first view that it drew. */
  zoomAt(event) {
    event.stopPropagation();
    const around = this.inner?.unproject([event.offsetX, event.offsetY]);
    this.inner?.easeTo({ zoom: this.view.zoom + (event.shiftKey ? -1 : 1), around, duration: 0 });
  }

  /** Moves only if these bounds are partly out of view, or too small to make out. */
  reveal(bounds) {
    this.inTurn(() => {
      if (!this.inner) return;
      const wanted = fitted(bounds, this.element);
      const pixels = this.overlay.pixels({ xs: [toX(bounds[0]), toX(bounds[2])], ys: [toY(bounds[1]), toY(bounds[3])] });
      const inside = pixels.every(([x, y]) => x >= 0 && y >= 0 && x <= this.element.clientWidth && y <= this.element.clientHeight);
      if (!inside || wanted.zoom > this.view.zoom + 2.5) this.moveTo({ ...wanted, zoom: wanted.zoom - 0.3 });
    });
  }

  /** A tile that fails or hangs after the probe stops Plotly too; the bundled map then takes over. */
  async draw(routes, view) {
    if (routes !== this.routes) this.overlay.update({ lines: linesOf(routes.traces), hovered: null });
    this.routes = routes;
    const drawn = this.plot(view);
    const patience = new Promise((resolve) => setTimeout(resolve, TILE_PATIENCE_MS, false));
    if (!(await Promise.race([drawn.then(() => true, () => false), patience]))) {
      if (await giveUpTiles()) {
        view ??= this.view;
        Plotly.purge(this.element);
        await this.plot(view);
      } else await drawn;
    }
    // Plotly sets the centre before the zoom, so from a view of the world it stops short of high latitudes.
    if (view) this.inner?.jumpTo({ center: [view.center.lon, view.center.lat], zoom: view.zoom });
    this.watch();
    this.overlay.paint();
    const [shown, total] = [routes.shown, routes.total].map((count) => count?.toLocaleString("en"));
    const where = routes === this.whole ? "" : " in view";
    const sample = `Showing a sample: ${shown} of ${total ?? "the"} tracks${where}.${routes.shown && this.fills ? " Zoom in for more." : ""}`;
    this.status.textContent = routes.shown < (routes.total ?? Infinity) ? sample : where && `Showing all ${total} tracks in view.`;
  }

  /** Whether zooming in can fetch more routes. Only endpoints that send track keys support that. */
  get fills() {
    return Boolean(this.address) && this.whole.traces.some((trace) => trace.tracks.length);
  }

  get shownTraces() {
    return this.routes.traces.filter((trace) => trace.role !== "representative" && !this.overlay.hidden.has(trace.key));
  }

  /** Whether so many clusters are in sight that their single tracks should stay in the background. */
  isOverviewAt({ zoom }) {
    return this.shownTraces.length > CROWDED_TRACES && zoom < this.home.zoom + DETAIL_ZOOM;
  }

  /** Draws what another map shows, fitted to this one's size, and waits for its tiles. */
  copy(source, ratio) {
    const { hidden, highlighted, corridors, rings, gate, unit } = source.overlay;
    return this.inTurn(async () => {
      this.whole = source.whole;
      this.home = fitted(this.whole.bounds ?? WORLD, this.element);
      this.landView = isNear(source.home, source.view) ? this.home : fitted(source.bounds, this.element, 1);
      this.overlay.update({ hidden, highlighted, corridors, rings, gate, unit, ratio });
      await this.draw(source.routes, this.landView);
      this.inner.setPixelRatio(ratio);
      await Promise.race([this.inner.once("idle"), pause(TILE_PATIENCE_MS)]);
    });
  }

  async plot(view) {
    const style = await basemapStyle(this.landView, darkScheme.matches);
    const ranked = this.shownTraces.filter((trace) => trace.role === "routes").sort((one, other) => other.weight - one.weight);
    this.minor = new Set(ranked.slice(MOST_TRACES));
    this.isOverview = this.isOverviewAt(view ?? this.view);
    this.showsMinor = !this.isOverview || [...this.minor].reduce((sum, trace) => sum + trace.count, 0) <= MOST_MINOR_TRACKS;
    const data = this.shownTraces.filter((trace) => !this.minor.has(trace)).map((trace) => plotlyTrace(trace, this.isOverview));
    // Many edits, such as renaming, change nothing that Plotly draws.
    const content = [style.id, ...data.flatMap(({ lon, lat, line, opacity }) => [lon.bdata, lat.bdata, line.color, opacity])].join();
    if (!view && content === this.plotted) return;
    this.plotted = content;
    const layout = {
      map: { ...structuredClone(view ?? this.view), style },
      margin: { l: 0, r: 0, t: 0, b: 0 },
      paper_bgcolor: "transparent",
      showlegend: false,
      hovermode: false,
    };
    const config = { displayModeBar: false, scrollZoom: true };
    // Plotly takes the map away with its last visible trace, so an empty one always stays.
    await Plotly.react(this.element, [...data, { type: "scattermap", lon: [null], lat: [null] }], layout, config);
  }

  watch() {
    const { inner } = this;
    if (!inner || inner === this.watched) return;
    if (!this.watched) new ResizeObserver(() => this.resize()).observe(this.element);
    this.watched = inner;
    // The overlay knows only a flat map with north up.
    [inner.dragRotate, inner.touchPitch].forEach((handler) => handler.disable());
    [inner.keyboard, inner.touchZoomRotate].forEach((handler) => handler.disableRotation());
    inner.on("move", () => this.overlay.update());
    inner.on("moveend", () => this.fillIn());
    inner.on("click", ({ originalEvent }) => {
      const [label, line] = [this.overlay.labelAt(originalEvent), this.overlay.lineAt(originalEvent)];
      if (label) this.tell("place", label.id);
      else if (line) this.tell("track", line.id);
    });
  }

  resize() {
    this.inTurn(async () => {
      const { clientWidth: width, clientHeight: height, _fullLayout: drawn } = this.element;
      if (!width || (Math.abs(drawn.width - width) <= 1 && Math.abs(drawn.height - height) <= 1)) return;
      const wasHome = isNear(this.home, this.view);
      this.home = fitted(this.whole.bounds ?? WORLD, this.element);
      const { center, zoom } = wasHome ? this.home : this.view;
      await Plotly.relayout(this.element, { width, height, "map.center": { ...center }, "map.zoom": zoom });
      this.overlay.paint();
    });
  }

  addButtons() {
    const bar = Object.assign(document.createElement("div"), { className: "map-buttons" });
    const zoomed = (steps) => ({ ...this.view, zoom: this.view.zoom + steps });
    for (const [textContent, title, view] of [
      ["+", "Zoom in", () => zoomed(1)],
      ["−", "Zoom out", () => zoomed(-1)],
      ["⌂", "Fit the main routes", () => this.home],
    ]) {
      const onclick = () => this.home && this.moveTo(view());
      bar.append(Object.assign(document.createElement("button"), { type: "button", textContent, title, ariaLabel: title, onclick }));
    }
    this.overlay.canvas.after(bar);
  }
}
