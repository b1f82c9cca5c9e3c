// The search box: its hits come as one types, the arrows choose one, and Enter opens it.

import { completeLinks } from "./address.js";
import { fetchHtml, pause } from "./swapping.js";

const TYPING_PAUSE_MS = 140;
const FAILED = '<p class="alert" role="option">The search failed. Check that Trajsite is running.</p>';

/** `source` gives the address of the run on the page. */
export function watchFinder(input, hits, source) {
  let searching = Promise.resolve();
  const options = () => [...hits.querySelectorAll("a")];
  const chosen = () => hits.querySelector("[aria-selected=true]");

  function reveal(isOpen) {
    hits.hidden = !isOpen;
    input.ariaExpanded = isOpen;
  }

  function choose(option) {
    options().forEach((each) => (each.ariaSelected = each === option));
    input.setAttribute("aria-activedescendant", option?.id ?? "");
    option?.scrollIntoView({ block: "nearest" });
  }

  async function search(text) {
    const isWanted = () => text === input.value.trim();
    if (!text) return reveal(false);
    await pause(TYPING_PAUSE_MS);
    const html = isWanted() && (await fetchHtml(`${source()}/search?${new URLSearchParams({ q: text })}`).catch(() => FAILED));
    if (!isWanted() || !html) return;
    hits.innerHTML = html;
    reveal(document.activeElement === input);
    completeLinks();
    choose(options()[0]);
  }

  for (const name of ["input", "focus"]) input.addEventListener(name, () => (searching = search(input.value.trim())));
  input.addEventListener("blur", () => reveal(false));
  input.addEventListener("keydown", async (event) => {
    const steps = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (steps) {
      event.preventDefault();
      choose(options().at((options().indexOf(chosen()) + steps) % options().length));
    } else if (event.key === "Enter") {
      // The hits on screen may still be those of the last letter but one.
      await searching;
      if (!hits.hidden) chosen()?.click();
    }
  });
  // Left alone, pressing on a hit would take the focus, and so close the list before the click.
  hits.addEventListener("mousedown", (event) => event.preventDefault());
  hits.addEventListener("click", ({ target }) => {
    if (!target.closest("a")) return;
    input.value = "";
    input.blur();
  });
}
