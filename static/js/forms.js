// What every htmx form shares: uploads start on a drop, show progress, and failures are never silent.

import "./access.js";
import { droppedFiles } from "./folders.js";

const zoneOf = (event) => event.target.closest?.(".drop-zone");

// The server refuses these too, but a browser that is still sending would not show its answer.
const MOST_FILES = 100;
const MOST_BYTES = 10e9;

function send(input) {
  const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
  let refusal = "";
  if (input.files.length > MOST_FILES) refusal = `That is over ${MOST_FILES} files. Drop their folder instead, or zip them.`;
  if (bytes > MOST_BYTES) refusal = `That is over ${MOST_BYTES / 1e9} GB. Compress it, or upload it in parts.`;
  if (underWay.has(input.form)) refusal = "Another upload is under way. Add these files when it has finished.";
  input.form.querySelector(".alert").textContent = refusal;
  if (refusal) input.value = "";
  else input.form.requestSubmit();
}

// Wait for htmx to take over the forms: submitting one earlier would only reload the page.
document.addEventListener("DOMContentLoaded", () => {
  const sendChosen = (input) => input.matches(".upload [type=file]") && input.files.length && send(input);
  document.querySelectorAll("input").forEach(sendChosen);
  document.addEventListener("change", ({ target }) => sendChosen(target));
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zoneOf(event)?.classList.add("over");
});

document.addEventListener("dragleave", (event) => zoneOf(event)?.classList.remove("over"));

document.addEventListener("drop", async (event) => {
  // Left alone, the browser would leave the page to show the file.
  event.preventDefault();
  const zones = document.querySelectorAll(".drop-zone");
  const zone = zoneOf(event) ?? (zones.length === 1 ? zones[0] : null);
  zone?.classList.remove("over");
  if (!zone || !event.dataTransfer.files.length) return;
  const input = zone.querySelector("input");
  try {
    input.files = await droppedFiles(event.dataTransfer);
  } catch {
    input.form.querySelector(".alert").textContent = "The browser could not read that folder. Zip it, and upload the archive.";
    return;
  }
  send(input);
});

document.addEventListener("htmx:xhr:progress", ({ target, detail }) => {
  const bar = target.querySelector(".drop-zone progress");
  if (bar && detail.lengthComputable && detail.total) bar.value = detail.loaded / detail.total;
});

document.addEventListener("htmx:afterRequest", ({ target }) => {
  const input = target.querySelector?.(".drop-zone input");
  if (input) input.value = "";
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  // A request is redirected only when the session has ended; reloading leads to the sign-in page.
  if (new URL(detail.xhr.responseURL).pathname === "/sign-in") {
    detail.shouldSwap = false;
    location.reload();
  }
});

// A change is sent once, whether a second press comes before its answer or just after.
const CHANGES = "[hx-post]:not(form), form:is([hx-post], [method=post], [data-edit]) button:not([type=button])";
let underWay = new WeakSet();
addEventListener("pageshow", ({ persisted }) => persisted && (underWay = new WeakSet()));

function drop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

document.addEventListener("click", (event) => event.detail > 1 && event.target.closest(CHANGES) && drop(event), true);

// Left alone, htmx would hold the second request back and then send it.
document.addEventListener("htmx:confirm", (event) => underWay.has(event.detail.elt) && drop(event));

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr, requestConfig } }) => {
  if (requestConfig.verb !== "post") return;
  underWay.add(elt);
  const isLeaving = () => xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh");
  xhr.addEventListener("loadend", () => isLeaving() || underWay.delete(elt));
});

// Blocks resubmitting a plain form while the next page loads. It expires in case the user presses Stop.
const PLAIN_FORM_WAIT_MS = 5000;
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[method=post]")) return;
  if (underWay.has(form)) return event.preventDefault();
  underWay.add(form);
  setTimeout(() => underWay.delete(form), PLAIN_FORM_WAIT_MS);
});

const FAILURES = {
  "htmx:sendError": "The server does not answer. Check that Trajsite is running, then try again.",
  "htmx:responseError": "The server could not do that. Reload the page, then try again.",
};
for (const [name, message] of Object.entries(FAILURES)) {
  document.addEventListener(name, ({ detail }) => {
    const alert = detail.target?.matches(".alert") ? detail.target : detail.elt?.querySelector(":scope > * > .alert");
    if (alert) alert.textContent = message;
  });
}
