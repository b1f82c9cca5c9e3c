// The legend, the filter, the track list and the run form: each turns input into a change of address.

import { HIDING, current, queryOf, set } from "./address.js";
import { ticksOf } from "./drafts.js";

const SEARCH_PAUSE_MS = 250;
const byId = (id) => document.getElementById(id);
const SEARCHES = { search: (q) => ({ q, page: "" }), find: (find) => ({ find, cards: "" }) };
const keysIn = (name) => current().get(name)?.split(",") ?? [];
const showOnly = (keys) => set({ only: keys.join(","), hide: "" }, { replace: true });

/** The clusters that the map leaves out. `text` differs whenever they do. */
export function hiding() {
  const [hidden, alone] = [keysIn("hide"), keysIn("only")];
  return { text: queryOf(...HIDING), has: (key) => (alone.length ? !alone.includes(key) : hidden.includes(key)) };
}

function setShown(key, isShown) {
  const name = current().has("only") ? "only" : "hide";
  const others = keysIn(name).filter((each) => each !== key);
  set({ [name]: String(isShown === (name === "only") ? [...others, key] : others) }, { replace: true });
}

export function showLegend() {
  const hidden = hiding();
  document.querySelectorAll(".eye").forEach((box) => (box.checked = box.defaultChecked = !hidden.has(box.value)));
  byId("hiding")?.toggleAttribute("hidden", !hidden.text);
}

function conditions() {
  const values = current().getAll("value");
  return current().getAll("attribute").map((name, i) => [name, values[i]]);
}

const asParameters = (pairs) => ({ attribute: pairs.map(([name]) => name), value: pairs.map(([, value]) => value), page: "", at: "", turn: "" });

function applyFilter(form, map) {
  const { since, until, attribute, value, in_view: inView } = Object.fromEntries(new FormData(form));
  if (since && until && until < since) {
    form.elements.until.setCustomValidity("This is before the start.");
    return form.reportValidity();
  }
  const area = inView && map.view ? { area: map.bounds.map((degrees) => degrees.toFixed(5)).join(",") } : {};
  form.reset();
  form.closest("details").open = false;
  set({ since, until, ...area, ...asParameters([...conditions(), ...(value ? [[attribute, value]] : [])]) });
}

/** Shows, and sends, only the settings that apply to the chosen meaning of "alike". */
function showSettingsThatApply(form) {
  for (const element of form?.querySelectorAll("[data-by]") ?? []) {
    element.hidden = !element.dataset.by.split(" ").includes(form.elements.by.value);
    element.querySelectorAll("input").forEach((input) => (input.disabled = element.hidden));
  }
}

export function foldRunForm(isFolded = byId("run-settings")?.hidden) {
  const form = byId("run-settings");
  if (form?.hidden && !isFolded) byId("panel").scrollTop = 0;
  form?.toggleAttribute("hidden", isFolded);
  byId("new-run")?.setAttribute("aria-expanded", !isFolded);
}

export function watchControls(map) {
  let typing;
  showSettingsThatApply(document.querySelector(".run-form"));

  document.addEventListener("change", ({ target }) => {
    showSettingsThatApply(target.closest(".run-form"));
    if (target.matches(".eye")) setShown(target.value, target.checked);
  });

  document.addEventListener("input", ({ target }) => {
    if (target.closest("#filter")) byId("until")?.setCustomValidity("");
    const { id } = target;
    if (!Object.hasOwn(SEARCHES, id)) return;
    clearTimeout(typing);
    typing = setTimeout(() => byId(id) && set(SEARCHES[id](byId(id).value), { replace: true }), SEARCH_PAUSE_MS);
  });

  document.addEventListener("focusin", ({ target }) => {
    if (target.id === "value") target.setAttribute("list", `values-${byId("attribute").selectedIndex}`);
  });

  document.addEventListener("click", ({ target }) => {
    if (!target.closest("#filter-form")) byId("filter-form").open = false;
    const button = target.closest("button");
    if (button?.matches(".only")) showOnly(current().get("only") === button.value ? [] : [button.value]);
    else if (button?.id === "only-ticked") showOnly(ticksOf(button.form).map(({ value }) => value));
    else if (button?.id === "new-run") foldRunForm(!byId("run-settings").hidden);
    else if (button?.dataset.attribute) {
      set(asParameters(conditions().filter(([name, value]) => name !== button.dataset.attribute || value !== button.value)));
    }
  });

  document.addEventListener("submit", (event) => {
    if (!event.target.closest("#filter")) return;
    event.preventDefault();
    applyFilter(event.target, map);
  });
}
