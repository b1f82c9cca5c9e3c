// A dataset's page: keeps the panel, the map, the gallery and the plot in step with the address and the server.

import { ASKED, FILTER, OPENED, completeLinks, current, only, open, pairs, set, without } from "./address.js";
import { hiddenKeys, showLegend, watchControls } from "./controls.js";
import { say, watchEdits } from "./editing.js";
import { RouteMap } from "./map.js";
import { savePicture } from "./picture.js";
import { FeaturePlot } from "./plot.js";
import { followJobs } from "./progress.js";
import { fetchHtml, keepingInput, parsed } from "./swapping.js";

const ASK_AGAIN_MS = 400;
const PANELS = ["view", "cluster", "lasso", "region", "track"];
const SELECTING = ["cluster", "lasso", "region", "hide", "q"];
const byId = (id) => document.getElementById(id);
const [panel, detail, gallery] = [document.querySelector(".panel"), byId("detail"), byId("gallery")];
const map = new RouteMap(byId("map"), byId("map-status"));
const plot = new FeaturePlot(byId("plot"));

const result = () => byId("result").dataset;
const source = (part, ...names) => `${result().source}/${part}?${only(...FILTER, ...names)}`;
const isOpen = (...names) => Boolean(result().by && only(...names));
const isQueue = () => current().get("view") === "queue";

// What each part of the page was last drawn from, so that only the parts that differ are fetched again.
const drawn = { page: only("run", ...FILTER) };
const isStale = (part, address) => differs(part, `${result().revision} ${address}`);

/** Whether `key` differs from the one that the part was last drawn from. Also stores the new key. */
function differs(part, key) {
  const before = drawn[part];
  drawn[part] = key;
  return before !== key;
}

async function showPage() {
  const page = parsed(await fetchHtml(`${location.pathname}?${only("run", ...FILTER)}`));
  // If someone else's run finishes during a review, stay on the run that is being reviewed.
  const wasReviewing = panel.classList.contains("detailed") && isOpen(...PANELS);
  if (wasReviewing && !current().has("run") && page.getElementById("result").dataset.run !== result().run) {
    set({ run: result().run }, { replace: true });
    return showPage();
  }
  const parts = document.querySelectorAll("[data-live]");
  // A role may have changed, and with it which parts there are.
  if (page.querySelectorAll("[data-live]").length !== parts.length) return location.reload();
  for (const old of parts) {
    const fresh = page.getElementById(old.id);
    keepingInput(old, () => old.replaceWith(fresh));
    htmx.process(fresh);
  }
}

async function showDetail() {
  const address = isOpen(...PANELS) && source("panel", ...OPENED, "hide");
  if (!isStale("detail", address)) return;
  const html = address ? await fetchHtml(address) : "";
  // In the queue, the same address shows another track after each decision.
  const track = parsed(html).querySelector("[type=hidden][name=track]")?.value;
  const isAnother = differs("subject", `${only("view", "cluster", "lasso", "region")} ${track}`);
  const replace = () => (detail.innerHTML = html);
  const wasDetailed = panel.classList.contains("detailed");
  if (isAnother && !wasDetailed) drawn.scroll = panel.scrollTop;
  panel.classList.toggle("detailed", Boolean(address));
  if (isAnother) {
    replace();
    panel.scrollTop = address ? 0 : drawn.scroll;
    if (address || wasDetailed) (address ? detail : byId("result")).querySelector("h2")?.focus({ preventScroll: true });
  } else keepingInput(detail, replace);
  detail.style.setProperty("--opened", detail.firstElementChild?.style.getPropertyValue("--colour") || "var(--accent)");
  if (byId("why")?.dataset.state === "waiting") awaitExplanation(address);
}

/** Changes only the parts that the worker's answer fills in, so that an open menu stays open. */
async function awaitExplanation(address, waiting = byId("why")) {
  await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS));
  const fresh = waiting.isConnected && parsed(await fetchHtml(address).catch(() => ""));
  if (!waiting.isConnected) return;
  if (fresh.getElementById("why")?.dataset.track !== waiting.dataset.track || fresh.getElementById("why").dataset.state === "waiting") {
    return awaitExplanation(address, waiting);
  }
  ["why", "runner-up"].forEach((id) => byId(id)?.replaceWith(fresh.getElementById(id)));
}

async function showHighlight() {
  const isTrack = isOpen("track") || isQueue();
  const isGroup = isOpen("cluster", "lasso", "region") || ["changes", "events", "periods"].includes(current().get("view"));
  const address = (isTrack || isGroup) && source("highlight", ...SELECTING, "track", "view", "at", ...ASKED);
  if (!isStale("highlight", address)) return;
  const fetched = address && JSON.parse(await fetchHtml(address));
  const routes = fetched?.bounds ? fetched : null;
  map.overlay.highlight(routes);
  plot.update({ selected: routes?.selected.length ? new Set(routes.selected) : null });
  drawn.track = isTrack && routes?.selected[0];
  // What was just picked on the map is in view already.
  const isAnother = differs("revealed", `${only("cluster", "region")} ${drawn.track} ${isGroup && only("view", "at")}`);
  if (isAnother && routes && !isOpen("lasso") && drawn.track !== drawn.clicked) map.reveal(routes.bounds);
}

async function showGallery() {
  gallery.hidden = result().by !== "shape" || current().get("stage") === "map";
  const address = !gallery.hidden && source("gallery", ...SELECTING, ...(isQueue() ? ["view", "at", "track"] : []));
  if (isStale("gallery", address) && address) {
    gallery.innerHTML = await fetchHtml(address);
    if (differs("figures", address)) gallery.scrollTop = 0;
  }
}

function showStage() {
  const plotAddress = isOpen("plot") && source("plot");
  byId("plot").hidden = !plotAddress;
  if (isStale("plot", plotAddress)) plot.show(plotAddress);
  plot.update({ hidden: new Set(hiddenKeys()), ring: pairs("region") });
  const [[west, south], [east, north]] = pairs("area") ?? [[], []];
  const area = west === undefined ? null : [[west, south], [east, south], [east, north], [west, north]];
  map.overlay.update({ rings: [pairs("lasso"), area].filter(Boolean), gate: pairs("gate"), unit: { ...byId("summary").dataset } });
  map.setHidden(hiddenKeys());
  // Behind the gallery the map is not drawn, until a picture of it may be wanted.
  const isWanted = gallery.hidden || current().get("view") === "export";
  // In the queue the routes are faded out, and redrawing them after each decision would hold up the next key.
  const canWait = isQueue() && drawn.fitted === source("routes");
  if (isWanted && !canWait && isStale("map", source("routes"))) {
    // Keep the view after a correction, and with an area filter, which was chosen from the current view.
    const isCorrection = !differs("fitted", source("routes")) && Boolean(result().by);
    map.show(source("routes"), isCorrection || current().has("area"));
  }
}

function showControls() {
  const tab = `nav-${byId("traffic-table") ? "table" : (current().get("view") ?? "clusters")}`;
  document.querySelectorAll("#review-nav a").forEach((link) => (link.ariaCurrent = link.id === tab ? "page" : null));
  gallery.querySelectorAll(".figures a").forEach((link) => (link.ariaCurrent = link.dataset.set === `track=${drawn.track}` || null));
  const { drawsGate } = map.overlay;
  const pressed = { "show-figures": !gallery.hidden, "show-map": gallery.hidden, "show-plot": isOpen("plot"), lasso: isLassoing() && !drawsGate, "draw-gate": isLassoing() && drawsGate };
  Object.entries(pressed).forEach(([id, state]) => byId(id)?.setAttribute("aria-pressed", state));
  byId("lasso")?.toggleAttribute("hidden", !gallery.hidden);
  showLegend();
  completeLinks();
}

let catchingUp = Promise.resolve();
let waiting = 0;

/** Updates wait for each other. `hasChanged` says whether the server has something newer. */
function catchUp(hasChanged = () => false) {
  detail.ariaBusy = ++waiting > 0;
  return (catchingUp = catchingUp.then(async () => {
    try {
      if (differs("page", only("run", ...FILTER)) || hasChanged()) await showPage();
      const parts = [showGallery(), showDetail()];
      showStage();
      await Promise.all([...parts, showHighlight()]);
      showControls();
    } catch (error) {
      console.error(error);
      ["page", "detail", "highlight", "gallery"].forEach((part) => delete drawn[part]);
      say("refused", "The page could not be brought up to date. Check that Trajsite is running, then reload.");
    }
    detail.ariaBusy = --waiting > 0;
  }));
}

const isLassoing = () => map.overlay.canvas.classList.contains("lassoing");

function setLassoing(state, drawsGate = false) {
  map.overlay.drawsGate = drawsGate;
  map.overlay.canvas.classList.toggle("lassoing", state);
  showControls();
}

const asParameter = (ring) => ring.flat().map((number) => +number.toFixed(5)).join(",");

map.addEventListener("track", ({ detail: track }) => result().by && set({ track: (drawn.clicked = track) }));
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
  if (target.id === "save-picture") {
    const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
    savePicture(map, texts("h1")[0], texts("#result h2, .chip"));
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !isLassoing()) return;
  // Escape only ends lasso mode here; it must not also close the panel.
  event.stopImmediatePropagation();
  setLassoing(false);
});
document.addEventListener("run-started", () => {
  // Left ticked, "afresh" would make the next run discard the corrections made until then.
  document.querySelector("[name=afresh]").checked = false;
  set(without(["run", "hide", ...FILTER]), { replace: true });
});
addEventListener("moved", () => catchUp());

watchControls(map);
watchEdits(() => catchUp(() => true), () => waiting > 0);
catchUp();
followJobs(byId("jobs"), byId("offline"), (revision) => revision !== result().revision && catchUp(() => revision !== result().revision));
