// A dataset's page: keeps its panel and its stage in step with the address and the server.

import { FILTER, HIDING, LISTED, OPENED, completeLinks, open, queryOf, set, without } from "./address.js";
import { foldRunForm, showLegend, watchControls } from "./controls.js";
import { restoreDrafts } from "./drafts.js";
import { drawn, isOpen, isQueue, result } from "./drawn.js";
import { say, sending, watchEdits } from "./editing.js";
import { watchFinder } from "./finder.js";
import { watchKeys } from "./keys.js";
import { isDetailed, showDetail, showList, showTab } from "./panel.js";
import { followJobs } from "./progress.js";
import { watchResizing } from "./resizing.js";
import { map, showGallery, showHighlight, showMapAndPlot, showTimeline, showTools, watchStage } from "./stage.js";
import { fetchHtml, keepingInput, menusClosed, parsed } from "./swapping.js";

const byId = (id) => document.getElementById(id);
const [panel, detail] = ["panel", "detail"].map(byId);
const pageQuery = () => queryOf("run", "series", ...FILTER);

// The run that this person has started, until it is ready.
let awaited = "";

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
      showMapAndPlot();
      showTimeline();
      await Promise.all([...parts, showHighlight()]);
      showTab();
      showTools();
      foldRunForm();
      showLegend();
      completeLinks();
    } catch (error) {
      console.error(error);
      ["page", "list", "detail", "highlight", "gallery"].forEach((part) => delete drawn[part]);
      say("refused", "The page could not be brought up to date. Check that Trajsite is running, then reload.");
    }
    detail.ariaBusy = --waiting > 0;
  }));
}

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

drawn.list = queryOf(...LISTED);
pinRun();
restoreDrafts(byId("result"));
watchStage();
watchControls(map);
watchResizing(byId("resizer"), panel);
watchFinder(byId("finder"), byId("hits"), () => result().source);
watchEdits(() => catchUp(() => true));
watchKeys(() => sending ?? (waiting ? catchingUp : null));
catchUp();
followJobs(byId("jobs"), byId("offline"), (revision) => revision !== result().revision && catchUp(() => revision !== result().revision));
