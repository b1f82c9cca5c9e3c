// The panel of a dataset's page: the list of clusters, or whatever is open.

import { GROUPS, HIDING, LISTED, OPENED, current, queryOf, set } from "./address.js";
import { restoreDrafts } from "./drafts.js";
import { differs, isOpen, isStale, result, source, view } from "./drawn.js";
import { fetchHtml, keepingInput, menusClosed, parsed, pause } from "./swapping.js";

const ASK_AGAIN_MS = 400;
const byId = (id) => document.getElementById(id);
const [panel, detail] = ["panel", "detail"].map(byId);
// Where the list was left, for coming back to it.
let listScroll, lastCluster;

export const isDetailed = () => isOpen("track", ...GROUPS) || (isOpen("view") && view() !== "data");
const panelAddress = () => isDetailed() && source("panel", ...OPENED, ...HIDING);

export async function showList() {
  if (!differs("list", queryOf(...LISTED)) || !result().run) return;
  const html = await fetchHtml(source("cards", ...LISTED));
  keepingInput(byId("cards"), () => (byId("cards").innerHTML = html));
  restoreDrafts(byId("cards"));
  // The Back button changes the address, and the list's controls have to follow.
  for (const field of document.querySelectorAll(".list-tools :is(input, select):not(:focus)")) {
    field.value = current().get(field.id) ?? field.options?.[0].value ?? "";
  }
}

export async function showDetail() {
  const [address, shows] = [panelAddress(), isDetailed() ? "detail" : isOpen("view") ? "data" : "list"];
  if (!isStale("detail", address) && shows === panel.dataset.shows) return;
  const html = address ? await fetchHtml(address) : "";
  await menusClosed();
  const { subject, at } = parsed(html).querySelector("[data-subject]")?.dataset ?? {};
  const isAnother = differs("subject", `${queryOf("view", ...GROUPS)} ${subject}`);
  const [replace, showed] = [() => (detail.innerHTML = html), panel.dataset.shows];
  if (isAnother && showed === "list") listScroll = panel.scrollTop;
  panel.dataset.shows = shows;
  if (isAnother) {
    replace();
    panel.scrollTop = shows === "list" ? listScroll : 0;
    // Back in the list, the keyboard goes on from the cluster that was open.
    const heading = (shows === "list" && byId(`open-${lastCluster}`)) || byId({ list: "result", data: "summary", detail: "detail" }[shows]).querySelector("h2");
    if ((address || shows !== showed) && !document.activeElement.matches("#finder, .bars")) heading?.focus({ preventScroll: true });
  } else keepingInput(detail, replace);
  restoreDrafts(detail, isAnother);
  lastCluster = current().get("cluster");
  // The queue's track goes into the address, so that it stays on screen whatever teammates decide.
  if (at && subject && address === panelAddress()) {
    set({ turn: subject, at: +at || "" }, { quietly: true });
    isStale("detail", panelAddress());
  }
  const colour = detail.firstElementChild?.style.getPropertyValue("--colour") || "var(--accent)";
  detail.style.setProperty("--opened", colour);
  byId("timeline").style.setProperty("--opened", isOpen("cluster") ? colour : "var(--accent)");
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

export function showTab() {
  const tab = `nav-${byId("traffic-table") ? "table" : (view() ?? "clusters")}`;
  document.querySelectorAll("#review-nav a").forEach((link) => (link.ariaCurrent = link.id === tab ? "page" : null));
}
