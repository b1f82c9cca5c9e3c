// Binds each data-key control to its shortcut. A key that comes during an update waits for it to end.

import { fold, say } from "./editing.js";

const FIELDS = "textarea, select, input:not([type=checkbox], [type=radio])";
const KEYS = [..."acdjklmoprtyz/", "Escape"];
// Someone whose field is taken away goes on typing until they notice, and then pauses.
const TYPING_PAUSE_MS = 1200;
const MOVED_ON = "The page changed after that key was pressed, so it did nothing.";

const subject = () => document.querySelector("#detail [data-subject]")?.dataset;

function shortcutOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const name = key.length === 1 ? key.toLowerCase() : key;
  if (altKey || ((ctrlKey || metaKey) && !"zy".includes(name))) return null;
  return name === "z" && shiftKey ? "y" : KEYS.find((each) => each === name);
}

const controlOf = (key) => [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key && each.checkVisibility());

/** What the key would do to what, as the page stands. */
function meaningOf(key) {
  const control = controlOf(key);
  return [subject()?.subject, control?.id, control?.getAttribute("value")].join();
}

/** Gives the reason if the key is refused. `seen` is what it meant when it was pressed. */
function act({ key, repeat, seen }) {
  const control = controlOf(key);
  if (!control || (repeat && control.form)) return null;
  const decides = control.closest("#panel form");
  const refusal = decides && (seen === meaningOf(key) ? (subject()?.refusal ?? control.dataset.refusal) : MOVED_ON);
  if (refusal) return refusal;
  if (control.matches(FIELDS)) control.focus();
  else control.click();
  return null;
}

/** `update` gives the promise of any edit or update that is under way. */
export function watchKeys(update) {
  const waiting = [];
  let typing = null;

  async function actInTurn() {
    while (waiting.length) {
      while (update()) await update();
      // What follows M is the name of a cluster.
      const refusal = !document.activeElement.matches(FIELDS) && act(waiting[0]);
      if (refusal) say("refused", refusal);
      waiting.splice(0, refusal ? Infinity : 1);
    }
  }

  // Someone who has clicked since is no longer typing.
  document.addEventListener("pointerdown", () => (typing = null));
  document.addEventListener("keydown", (event) => {
    const { target, timeStamp } = event;
    const isCutOff = typing && !typing.field.isConnected && timeStamp - typing.at < TYPING_PAUSE_MS;
    const field = target.matches(FIELDS) ? target : isCutOff && typing.field;
    typing = field && !["Enter", "Escape"].includes(event.key) ? { field, at: timeStamp } : null;
    if (event.key === "Enter" && target.id === "move-into") {
      event.preventDefault();
      return document.getElementById("move").click();
    }
    const filter = document.querySelector("#filter-form[open]");
    if (event.key === "Escape" && filter) return fold(filter);
    if (field) return event.key === "Escape" && target.blur();
    const key = shortcutOf(event);
    if (!key || (event.repeat && waiting.length)) return;
    event.preventDefault();
    if (waiting.push({ key, repeat: event.repeat, seen: meaningOf(key) }) === 1) actInTurn();
  });
}
