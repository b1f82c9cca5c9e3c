// Submits the review's forms, shows the outcome, and binds each data-key control to its keyboard shortcut.

import { open } from "./address.js";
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

function fold(details) {
  details.open = false;
  details.querySelector("summary").focus();
}

function fieldsOf(form, button) {
  const body = new FormData(form, button);
  // Sending a field that the user left alone could overwrite a teammate's edit of it.
  if (form.dataset.edit === "changed") {
    [...form.elements].filter((field) => field.id && !isChanged(field)).forEach((field) => body.delete(field.name));
  }
  if (button?.name) body.set(button.name, button.value);
  return body;
}

/** `catchUp` brings the page up to date. No edit or key is taken until it has, so none acts on an old page. */
export function watchEdits(catchUp, isCatchingUp) {
  let sending = false;

  async function send(form, button) {
    const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
    const response = await fetch(address, { method: "POST", headers, body: fieldsOf(form, button) });
    // A teammate's edit may have replaced the form meanwhile.
    const present = () => document.getElementById(form.getAttribute("id")) ?? form;
    if (response.ok && !response.redirected) {
      const answer = await response.json();
      present().reset();
      if (form.dataset.edit === "changed") fold(present().closest("details"));
      say("done", answer.message);
      if ("open" in answer) open({ cluster: answer.open });
      return catchUp();
    }
    say("refused", [403, 422, 507].includes(response.status) ? parsed(await response.text()).body.textContent : FAILED);
    await catchUp();
    // The user has now been told, so sending the same text again is meant to overwrite.
    const { seen } = present().elements;
    if (seen) seen.value = seen.dataset.latest;
  }

  document.addEventListener("submit", async (event) => {
    if (!("edit" in event.target.dataset)) return;
    event.preventDefault();
    if (sending) return;
    sending = true;
    document.body.ariaBusy = true;
    await send(event.target, event.submitter).catch(() => say("refused", FAILED));
    sending = false;
    document.body.ariaBusy = null;
  });

  document.addEventListener("keydown", (event) => {
    const { target, ctrlKey, metaKey, shiftKey, altKey, repeat } = event;
    if (event.key === "Enter" && target.id === "move-into") {
      event.preventDefault();
      return document.getElementById("move").click();
    }
    const filter = document.querySelector("#filter-form[open]");
    if (event.key === "Escape" && filter) return fold(filter);
    if (target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) return event.key === "Escape" && target.blur();
    let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (altKey || ((ctrlKey || metaKey) && !"zy".includes(key))) return;
    if (key === "z" && shiftKey) key = "y";
    const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
    if (!control) return;
    event.preventDefault();
    if (sending || isCatchingUp() || (repeat && control.form)) return;
    if (control.matches("select")) control.focus();
    else control.click();
  });
}
