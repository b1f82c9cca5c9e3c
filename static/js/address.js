// The page's state lives in its URL. Every change goes through here, and the "moved" event then updates the page.

export const FILTER = ["since", "until", "area", "attribute", "value"];
// What the Traffic and Events tabs were asked.
export const ASKED = ["order", "gate", "kind", "verdict", ...["first", "second"].flatMap((name) => ["days", "since", "until"].map((part) => `${name}_${part}`))];
// The ways of opening several tracks at once.
export const GROUPS = ["cluster", "object", "place", "lasso", "region"];
// What the panel has open. Opening one thing closes the others.
export const OPENED = ["view", ...GROUPS, "track", "q", "sort", "page", "at", "turn", ...ASKED];
// How the clusters are listed, and which of them the map leaves out.
export const LISTED = ["find", "rank", "group", "cards"];
export const HIDING = ["hide", "only"];

export const current = () => new URLSearchParams(location.search);

/** The named parts of the address, as a query string. */
export const queryOf = (...names) => String(new URLSearchParams([...current()].filter(([name]) => names.includes(name))));

/** An empty value removes a parameter, and an array repeats it. `quietly` is for what the page already shows. */
export function set(changes, { quietly = false, replace = quietly } = {}) {
  const parameters = current();
  for (const [name, values] of Object.entries(changes)) {
    parameters.delete(name);
    [values].flat().forEach((value) => (value || value === 0) && parameters.append(name, value));
  }
  const query = String(parameters).replaceAll("%2C", ",");
  history[replace ? "replaceState" : "pushState"](null, "", location.pathname + (query && `?${query}`));
  if (!quietly) dispatchEvent(new Event("moved"));
}

export const without = (names) => Object.fromEntries(names.map((name) => [name, ""]));
export const open = (changes, options) => set({ ...without(OPENED), ...changes }, options);

export function pairs(name) {
  const numbers = current().get(name)?.split(",").map(Number);
  return numbers?.flatMap((x, i) => (i % 2 ? [] : [[x, numbers[i + 1]]]));
}

addEventListener("popstate", () => dispatchEvent(new Event("moved")));

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-open], [data-set]");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const change = "open" in control.dataset ? open : set;
  change(Object.fromEntries(new URLSearchParams(control.dataset.open ?? control.dataset.set)));
});

// A form with data-query puts its fields in the address.
const ask = (form) => set({ ...Object.fromEntries(new FormData(form)), page: "" });
document.addEventListener("change", ({ target }) => target.form?.dataset.query === "change" && ask(target.form));
document.addEventListener("submit", (event) => {
  if (!("query" in event.target.dataset)) return;
  event.preventDefault();
  ask(event.target);
});

/** Gives links the whole address that they lead to, for opening in a new tab or copying. */
export function completeLinks() {
  for (const link of document.querySelectorAll("a[data-open], a[data-set]")) {
    const parameters = current();
    if ("open" in link.dataset) OPENED.forEach((name) => parameters.delete(name));
    new URLSearchParams(link.dataset.open ?? link.dataset.set).forEach((value, name) => (value ? parameters.set(name, value) : parameters.delete(name)));
    link.search = parameters;
  }
}
