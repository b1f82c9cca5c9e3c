// Submits the review's forms, and shows the outcome.

import { current, open, set } from "./address.js";
import { dropDraft, rebaseDraft, ticksOf } from "./drafts.js";
import { isChanged, parsed } from "./swapping.js";

const SHOWN_MS = { done: 4000, refused: 12000 };
const FAILED = "The server could not do that. Check that Trajsite is running, then try again.";
const headers = JSON.parse(document.body.getAttribute("hx-headers"));
let fading;

/** `kind` is "done" or "refused". */
export function say(kind, message) {
  const show = (shown) => Object.keys(SHOWN_MS).forEach((id) => (document.getElementById(id).textContent = id === shown ? message : ""));
  show(kind);
  clearTimeout(fading);
  fading = setTimeout(show, SHOWN_MS[kind]);
}

export function fold(details) {
  details.open = false;
  details.querySelector("summary").focus();
}

function fieldsOf(form, button) {
  const body = new FormData(form, button);
  // Sending a field that the user left alone could overwrite a teammate's edit of it.
  if (form.dataset.edit === "changed") {
    [...form.elements].filter((field) => field.id && !isChanged(field)).forEach((field) => body.delete(field.name));
  }
  const ticks = form.dataset.draft ? ticksOf(form) : [];
  ticks.forEach(({ name }) => body.delete(name));
  ticks.forEach(({ name, value }) => body.append(name, value));
  if (button?.name) body.set(button.name, button.value);
  return body;
}

/** The edit that is on its way, until the page has caught up with it. */
export let sending = null;

/** `catchUp` brings the page up to date. */
export function watchEdits(catchUp) {
  async function send(form, button) {
    const [address, at] = [button?.getAttribute("formaction") ?? form.getAttribute("action"), current().get("at")];
    const response = await fetch(address, { method: "POST", headers, body: fieldsOf(form, button) });
    // A teammate's edit may have replaced the form meanwhile.
    const present = () => [...document.forms].find((each) => each.dataset.draft && each.dataset.draft === form.dataset.draft) ?? form;
    if (response.ok && !response.redirected) {
      const answer = await response.json();
      present().reset();
      // A form that has left the page sends no event for its draft to hear.
      if (form.dataset.draft) dropDraft(form);
      if (form.dataset.edit === "changed" && present().closest("details")) fold(present().closest("details"));
      say("done", answer.message);
      // Only one's own decision takes the queue on to another track.
      if ("advances" in form.dataset && current().has("turn") && !current().has("track")) set({ turn: "", at }, { quietly: true });
      if ("open" in answer) open({ cluster: answer.open });
      return catchUp();
    }
    say("refused", [403, 422, 507].includes(response.status) ? parsed(await response.text()).body.textContent : FAILED);
    await catchUp();
    rebaseDraft(present());
  }

  document.addEventListener("submit", (event) => {
    if (!("edit" in event.target.dataset)) return;
    event.preventDefault();
    if (sending) return;
    document.body.ariaBusy = true;
    sending = send(event.target, event.submitter)
      .catch(() => say("refused", FAILED))
      .finally(() => (sending = document.body.ariaBusy = null));
  });
}
