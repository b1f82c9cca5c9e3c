// A dataset's page: keeps the panel, the map, the gallery and the plot in step with the address and the server.

import { ASKED, FILTER, HIDING, LISTED, OPENED, completeLinks, current, open, pairs, queryOf, set, without } from "./address.js";
import { foldRunForm, hiding, showLegend, watchControls } from "./controls.js";
import { restoreDrafts } from "./drafts.js";
import { say, sending, watchEdits } from "./editing.js";
import { watchFinder } from "./finder.js";
import { watchKeys } from "./keys.js";
import { RouteMap } from "./map.js";
import { takePicture } from "./picture.js";
import { Playback } from "./playback.js";
import { FeaturePlot } from "./plot.js";
import { followJobs } from "./progress.js";
import { watchResizing } from "./resizing.js";
import { fetchHtml, keepingInput, menusClosed, parsed, pause } from "./swapping.js";
import { Timeline } from "./timeline.js";

const ASK_AGAIN_MS = 400;
const GROUPS = ["cluster", "object", "place", "lasso", "region"];
const SELECTING = [...GROUPS, ...HIDING, "q"];
const byId = (id) => document.getElementById(id);
const [panel, detail, gallery] = ["panel", "detail", "gallery"].map(byId);
const map = new RouteMap(byId("map"), byId("map-status"));
const plot = new FeaturePlot(byId("plot"));
const timeline = new Timeline(byId("timeline"));
const playback = new Playback(timeline, map.overlay, () => source("movements", ...SELECTING));

const result = () => byId("result").dataset;
const source = (part, ...names) => `${result().source}/${part}?${queryOf(...FILTER, ...names)}`;
const isOpen = (...names) => Boolean(result().by && queryOf(...names));
const view = () => current().get("view");
const isQueue = () => view() === "queue";
const isDetailed = () => isOpen("track", ...GROUPS) || (isOpen("view") && view() !== "data");
const pageQuery = () => queryOf("run", "series", ...FILTER);
const panelAddress = () => isDetailed() && source("panel", ...OPENED, ...HIDING);

// What each part of the page was last drawn from, so that only the parts that differ are fetched again.
const drawn = { list: queryOf(...LISTED) };
const isStale = (part, address) => differs(part, `${result().revision} ${address}`);
// The run that this person has started, until it is ready.
let awaited = "";

/** Whether `key` differs from the one that the part was last drawn from. Also stores the new key. */
function differs(part, key) {
  const before = drawn[part];
  drawn[part] = key;
  return before !== key;
}

/** With its run in the address, the page stays on it whoever clusters next, and so does a link to the page. */
function pinRun() {
  set({ run: result().run, series: result().series }, { quietly: true });
  drawn.page = pageQuery();
}

async function showPage() {
  const [asked, listed] = [pageQuery(), queryOf(...LISTED)];
  const page = parsed(await fetchHtml(`${location.pathname}?${asked}&${listed}&awaited=${awaited}`));
  await menusClosed();
  if (asked !== pageQuery()) return showPage();
  if (awaited && page.getElementById("result").dataset.run === awaited) {
    awaited = "";
    // Someone who has opened something since is only offered the new run.
    if (isDetailed()) return showPage();
    set(without(HIDING), { quietly: true });
  }
  const [parts, hadRun] = [document.querySelectorAll("[data-live]"), result().run];
  // A role may have changed, and with it which parts there are.
  if (page.querySelectorAll("[data-live]").length !== parts.length) return location.reload();
  for (const old of parts) {
    const fresh = page.getElementById(old.id);
    keepingInput(old, () => old.replaceWith(fresh));
    htmx.process(fresh);
  }
  restoreDrafts(byId("result"));
  if (!hadRun !== !result().run) foldRunForm(!hadRun);
  drawn.list = listed;
  pinRun();
}

async function showList() {
  if (!differs("list", queryOf(...LISTED)) || !result().run) return;
  const html = await fetchHtml(source("cards", ...LISTED));
  keepingInput(byId("cards"), () => (byId("cards").innerHTML = html));
  restoreDrafts(byId("cards"));
  // The Back button changes the address, and the list's controls have to follow.
  for (const field of document.querySelectorAll(".list-tools :is(input, select):not(:focus)")) {
    field.value = current().get(field.id) ?? field.options?.[0].value ?? "";
  }
}

async function showDetail() {
  const [address, shows] = [panelAddress(), isDetailed() ? "detail" : isOpen("view") ? "data" : "list"];
  if (!isStale("detail", address) && shows === panel.dataset.shows) return;
  const html = address ? await fetchHtml(address) : "";
  await menusClosed();
  const { subject, at } = parsed(html).querySelector("[data-subject]")?.dataset ?? {};
  const isAnother = differs("subject", `${queryOf("view", ...GROUPS)} ${subject}`);
  const [replace, showed] = [() => (detail.innerHTML = html), panel.dataset.shows];
  if (isAnother && showed === "list") drawn.scroll = panel.scrollTop;
  panel.dataset.shows = shows;
  if (isAnother) {
    replace();
    panel.scrollTop = shows === "list" ? drawn.scroll : 0;
    // Back in the list, the keyboard goes on from the cluster that was open.
    const heading = (shows === "list" && byId(`open-${drawn.cluster}`)) || byId({ list: "result", data: "summary", detail: "detail" }[shows]).querySelector("h2");
    if ((address || shows !== showed) && !document.activeElement.matches("#finder, .bars")) heading?.focus({ preventScroll: true });
  } else keepingInput(detail, replace);
  restoreDrafts(detail, isAnother);
  drawn.cluster = current().get("cluster");
  // The queue's track goes into the address, so that it stays on screen whatever teammates decide.
  if (at && subject && address === panelAddress()) {
    set({ turn: subject, at: +at || "" }, { quietly: true });
    isStale("detail", panelAddress());
  }
  const colour = detail.firstElementChild?.style.getPropertyValue("--colour") || "var(--accent)";
  detail.style.setProperty("--opened", colour);
  timeline.element.style.setProperty("--opened", isOpen("cluster") ? colour : "var(--accent)");
  if (byId("why")?.dataset.state === "waiting") awaitExplanation(panelAddress());
}

/** Changes only the parts that the worker's answer fills in, so that an open menu stays open. */
async function awaitExplanation(address, waiting = byId("why")) {
  await pause(ASK_AGAIN_MS);
  const fresh = waiting.isConnected && parsed(await fetchHtml(address).catch(() => ""));
  if (!waiting.isConnected) return;
  if (fresh.getElementById("why")?.dataset.track !== waiting.dataset.track || fresh.getElementById("why").dataset.state === "waiting") {
    return awaitExplanation(address, waiting);
  }
  ["why", "runner-up"].forEach((id) => byId(id)?.replaceWith(fresh.getElementById(id)));
}

async function showHighlight() {
  const isTrack = isOpen("track") || isQueue();
  const isGroup = isOpen(...GROUPS) || ["changes", "events", "periods"].includes(view());
  const address = (isTrack || isGroup) && source("highlight", ...SELECTING, "track", "view", "at", "turn", ...ASKED);
  if (!isStale("highlight", address)) return;
  const fetched = address && JSON.parse(await fetchHtml(address));
  const routes = fetched?.bounds ? fetched : null;
  map.overlay.highlight(routes);
  plot.update({ selected: routes?.selected.length ? new Set(routes.selected) : null });
  drawn.track = isTrack && routes?.selected[0];
  // What was just picked on the map is in view already.
  const isAnother = differs("revealed", `${queryOf("cluster", "object", "place", "region")} ${drawn.track} ${isGroup && queryOf("view", "at")}`);
  if (isAnother && routes && !isOpen("lasso") && drawn.track !== drawn.clicked) map.reveal(routes.bounds);
}

async function showGallery() {
  gallery.hidden = result().by !== "shape" || current().get("stage") === "map";
  const address = !gallery.hidden && source("gallery", ...SELECTING, ...(isQueue() ? ["view", "at", "turn", "track"] : []));
  if (isStale("gallery", address) && address) {
    gallery.innerHTML = await fetchHtml(address);
    if (differs("figures", address)) gallery.scrollTop = 0;
  }
}

function showStage() {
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

async function showTimeline() {
  const address = result().run && source("timeline", ...SELECTING);
  timeline.showPeriod();
  const canWait = isQueue() && drawn.timeline?.endsWith(address);
  if (!canWait && isStale("timeline", address)) await timeline.show(address).catch(() => delete drawn.timeline);
  if (differs("played", source("movements", ...SELECTING, "track", "view"))) playback.refresh();
}

function showControls() {
  const tab = `nav-${byId("traffic-table") ? "table" : (view() ?? "clusters")}`;
  document.querySelectorAll("#review-nav a").forEach((link) => (link.ariaCurrent = link.id === tab ? "page" : null));
  gallery.querySelectorAll(".figures a").forEach((link) => (link.ariaCurrent = link.dataset.set === `track=${drawn.track}` || null));
  const { drawsGate } = map.overlay;
  const pressed = { "show-figures": !gallery.hidden, "show-map": gallery.hidden, "show-plot": isOpen("plot"), lasso: isLassoing() && !drawsGate, "draw-gate": isLassoing() && drawsGate };
  Object.entries(pressed).forEach(([id, state]) => byId(id)?.setAttribute("aria-pressed", state));
  byId("lasso")?.toggleAttribute("hidden", !gallery.hidden);
  byId("play").disabled = !gallery.hidden;
  foldRunForm();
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
      if (drawn.page !== pageQuery() || hasChanged()) await showPage();
      // The panel picks the queue's next track, and the other parts follow it.
      if (isQueue() && !isOpen("turn", "track")) await showDetail();
      const parts = [showGallery(), showDetail(), showList()];
      showStage();
      showTimeline();
      await Promise.all([...parts, showHighlight()]);
      showControls();
    } catch (error) {
      console.error(error);
      ["page", "list", "detail", "highlight", "gallery"].forEach((part) => delete drawn[part]);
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
document.addEventListener("run-started", ({ detail: { run } }) => {
  awaited = run;
  // Left ticked, "afresh" would make the next run discard the corrections made until then.
  document.querySelector("[name=afresh]").checked = false;
  foldRunForm(Boolean(result().run));
  if (queryOf(...OPENED)) open({});
  // A quick run may be ready before this answer came.
  catchUp(() => true);
});
addEventListener("moved", () => catchUp());

pinRun();
restoreDrafts(byId("result"));
watchControls(map);
watchResizing(byId("resizer"), panel);
watchFinder(byId("finder"), byId("hits"), () => result().source);
watchEdits(() => catchUp(() => true));
watchKeys(() => sending ?? (waiting ? catchingUp : null));
catchUp();
followJobs(byId("jobs"), byId("offline"), (revision) => revision !== result().revision && catchUp(() => revision !== result().revision));
