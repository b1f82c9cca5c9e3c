// What has been typed or ticked in a form with data-draft, kept until it is sent, wherever the page goes meanwhile.

import { isChanged } from "./swapping.js";

const keyOf = (form) => `draft of ${form.dataset.draft}`;
const draftOf = (form) => JSON.parse(sessionStorage.getItem(keyOf(form))) ?? { fields: {} };
const fieldsOf = (form) => [...form.querySelectorAll(":is(input, textarea)[id][name]:not([name=all])")];

function store(form, draft) {
  if (Object.keys(draft.fields).length) sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
  else sessionStorage.removeItem(keyOf(form));
  showTicks(form);
}

export function keepDraft(form) {
  const draft = draftOf(form);
  for (const field of fieldsOf(form)) {
    const { name, value, checked } = field;
    if (isChanged(field)) draft.fields[field.id] = { name, value, checked, isTick: field.matches(".tick") };
    else delete draft.fields[field.id];
  }
  // With the revision that a text was begun against, the server can refuse an edit that has gone stale.
  if (form.dataset.edit === "changed") draft.seen ??= form.elements.seen.value;
  store(form, draft);
}

export const dropDraft = (form) => store(form, { fields: {} });

/** Once the user has been told of a teammate's change, sending the draft again is meant to overwrite it. */
export function rebaseDraft(form) {
  const { seen } = form.elements;
  if (seen) seen.value = seen.dataset.latest;
  if (form.dataset.edit === "changed") store(form, { ...draftOf(form), seen: seen.value });
}

/** The ticked boxes, on this page of a list or on any other. */
export const ticksOf = (form) => Object.values(draftOf(form).fields).filter((field) => field.isTick);

function showTicks(form) {
  const [count, output] = [ticksOf(form).length, form.querySelector(".tick-count")];
  form.classList.toggle("ticking", count > 0);
  if (count && form.elements.all) form.elements.all.checked = false;
  if (output) output.textContent = count ? `${count} ticked` : "";
  for (const box of form.querySelectorAll(".tick-group")) {
    box.checked = !box.closest(".card-group").querySelector(".tick:not(:checked)");
  }
}

/** With `unfold`, a section that holds a draft is opened. */
export function restoreDrafts(container, unfold = false) {
  for (const form of container.querySelectorAll("form[data-draft]")) {
    const { fields, seen } = draftOf(form);
    for (const field of fieldsOf(form).filter(({ id }) => id in fields)) {
      const { value, checked } = fields[field.id];
      if (field.type === "checkbox") field.checked = checked;
      else if (field.value !== value) field.value = value;
      if (unfold) field.closest("details")?.toggleAttribute("open", true);
    }
    if (seen && form.elements.seen) form.elements.seen.value = seen;
    showTicks(form);
  }
}

document.addEventListener("input", ({ target }) => target.form?.dataset.draft && target.type !== "checkbox" && keepDraft(target.form));
document.addEventListener("reset", ({ target }) => target.dataset.draft && dropDraft(target));
document.addEventListener("change", ({ target }) => {
  const { form } = target;
  if (!form?.dataset.draft || target.type !== "checkbox") return;
  const tick = (container, state) => container.querySelectorAll(".tick").forEach((box) => (box.checked = state));
  if (target.matches(".tick-group")) tick(target.closest(".card-group"), target.checked);
  if (target.name === "all") {
    tick(form, false);
    dropDraft(form);
  }
  keepDraft(form);
});
