// The stage of a dataset's page: the map or the gallery, the feature plot, the timeline, and their tools.

import { ASKED, GROUPS, HIDING, current, open, pairs, queryOf, set } from "./address.js";
import { hiding } from "./controls.js";
import { differs, drawn, isOpen, isQueue, isStale, result, source, view } from "./drawn.js";
import { RouteMap } from "./map.js";
import { takePicture } from "./picture.js";
import { Playback } from "./playback.js";
import { FeaturePlot } from "./plot.js";
import { fetchHtml } from "./swapping.js";
import { Timeline } from "./timeline.js";

const SELECTING = [...GROUPS, ...HIDING, "q"];
const byId = (id) => document.getElementById(id);
const gallery = byId("gallery");
export const map = new RouteMap(byId("map"), byId("map-status"));
const plot = new FeaturePlot(byId("plot"));
const timeline = new Timeline(byId("timeline"));
const playback = new Playback(timeline, map.overlay, () => source("movements", ...SELECTING));
let highlightedTrack, clickedTrack;

export async function showHighlight() {
  const isTrack = isOpen("track") || isQueue();
  const isGroup = isOpen(...GROUPS) || ["changes", "events", "periods"].includes(view());
  const address = (isTrack || isGroup) && source("highlight", ...SELECTING, "track", "view", "at", "turn", ...ASKED);
  if (!isStale("highlight", address)) return;
  const fetched = address && JSON.parse(await fetchHtml(address));
  const routes = fetched?.bounds ? fetched : null;
  map.overlay.highlight(routes);
  plot.update({ selected: routes?.selected.length ? new Set(routes.selected) : null });
  highlightedTrack = isTrack && routes?.selected[0];
  // What was just picked on the map is in view already.
  const isAnother = differs("revealed", `${queryOf("cluster", "object", "place", "region")} ${highlightedTrack} ${isGroup && queryOf("view", "at")}`);
  if (isAnother && routes && !isOpen("lasso") && highlightedTrack !== clickedTrack) map.reveal(routes.bounds);
}

export async function showGallery() {
  gallery.hidden = result().by !== "shape" || current().get("stage") === "map";
  const address = !gallery.hidden && source("gallery", ...SELECTING, ...(isQueue() ? ["view", "at", "turn", "track"] : []));
  if (isStale("gallery", address) && address) {
    gallery.innerHTML = await fetchHtml(address);
    if (differs("figures", address)) gallery.scrollTop = 0;
  }
}

export function showMapAndPlot() {
  const plotAddress = isOpen("plot") && source("plot");
  byId("plot").hidden = !plotAddress;
  if (isStale("plot", plotAddress)) plot.show(plotAddress);
  plot.update({ hidden: hiding(), ring: pairs("region") });
  const [[west, south], [east, north]] = pairs("area") ?? [[], []];
  const area = west === undefined ? null : [[west, south], [east, south], [east, north], [west, north]];
  map.overlay.update({ rings: [pairs("lasso"), area].filter(Boolean), gate: pairs("gate"), unit: { ...byId("summary").dataset } });
  map.setHidden(hiding());
  // In the queue the routes are faded out, and redrawing them after each decision would hold up the next key.
  const canWait = isQueue() && drawn.fitted === source("routes");
  if (gallery.hidden && !canWait && isStale("map", source("routes"))) {
    drawn.fitted = source("routes");
    // The view stays through corrections and a change of period, and with an area filter, which was chosen from it.
    const isSame = !differs("framed", `${result().source} ${queryOf("attribute", "value", "area")}`) && Boolean(result().by);
    map.show(source("routes"), isSame || current().has("area"));
  }
}

export async function showTimeline() {
  const address = result().run && source("timeline", ...SELECTING);
  timeline.showPeriod();
  const canWait = isQueue() && drawn.timeline?.endsWith(address);
  if (!canWait && isStale("timeline", address)) await timeline.show(address).catch(() => delete drawn.timeline);
  if (differs("played", source("movements", ...SELECTING, "track", "view"))) playback.refresh();
}

export function showTools() {
  gallery.querySelectorAll(".figures a").forEach((link) => (link.ariaCurrent = link.dataset.set === `track=${highlightedTrack}` || null));
  const { drawsGate } = map.overlay;
  const pressed = { "show-figures": !gallery.hidden, "show-map": gallery.hidden, "show-plot": isOpen("plot"), lasso: isLassoing() && !drawsGate, "draw-gate": isLassoing() && drawsGate };
  Object.entries(pressed).forEach(([id, state]) => byId(id)?.setAttribute("aria-pressed", state));
  byId("lasso")?.toggleAttribute("hidden", !gallery.hidden);
  byId("play").disabled = !gallery.hidden;
}

const isLassoing = () => map.overlay.canvas.classList.contains("lassoing");

function setLassoing(state, drawsGate = false) {
  map.overlay.drawsGate = drawsGate;
  map.overlay.canvas.classList.toggle("lassoing", state);
  showTools();
}

const asParameter = (ring) => ring.flat().map((number) => +number.toFixed(5)).join(",");

export function watchStage() {
  map.addEventListener("track", ({ detail: track }) => result().by && set({ track: (clickedTrack = track) }));
  map.addEventListener("place", ({ detail: place }) => open({ place }));
  plot.addEventListener("track", ({ detail: track }) => set({ track }));
  plot.addEventListener("lasso", ({ detail: ring }) => ring.length > 2 && open({ region: asParameter(ring) }));
  map.addEventListener("lasso", ({ detail: ring }) => {
    setLassoing(false);
    open({ lasso: asParameter(ring) });
  });
  map.addEventListener("gate", ({ detail: ends }) => {
    setLassoing(false);
    open({ view: "line", gate: asParameter(ends) });
  });

  document.addEventListener("click", ({ target }) => {
    if (target.id === "lasso") setLassoing(!isLassoing());
    if (target.id === "draw-gate") setLassoing(!isLassoing(), true);
    if (target.id === "show-plot") set({ plot: isOpen("plot") ? "" : 1 }, { replace: true });
    if (target.matches(".save-picture")) takePicture(target, map, gallery);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !isLassoing()) return;
    // Escape only ends lasso mode here; it must not also close the panel.
    event.stopImmediatePropagation();
    setLassoing(false);
  });
}
