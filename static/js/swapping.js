// Replaces a part of the page without losing what the user was doing in it.

export function isChanged(field) {
  if (field.type === "checkbox" || field.type === "radio") return field.checked !== field.defaultChecked;
  return field.options ? field.selectedIndex > 0 : field.value !== field.defaultValue;
}

/** Typed text, open sections and the focus carry over to the new elements with the same ids. */
export function keepingInput(container, replace) {
  const changed = [...container.querySelectorAll(":is(input, select, textarea)[id]:not([data-query] *, .tick)")].filter(isChanged);
  const sections = [...container.querySelectorAll("details[id]")].map(({ id, open }) => [id, open]);
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  const { selectionStart, selectionEnd } = focused ?? {};
  replace();
  const twin = (id) => document.getElementById(id);
  sections.forEach(([id, open]) => twin(id)?.toggleAttribute("open", open));
  for (const field of changed) {
    // A field with data-about means something else once that changes.
    if (twin(field.id) && twin(field.id).dataset.about === field.dataset.about) Object.assign(twin(field.id), { value: field.value, checked: field.checked });
  }
  const fresh = focused && twin(focused.id);
  fresh?.focus({ preventScroll: true });
  if (Number.isInteger(selectionStart)) fresh?.setSelectionRange(selectionStart, selectionEnd);
}

/** Replacing a menu would close it, so an update waits for the user's choice. */
export async function menusClosed() {
  while (CSS.supports("selector(:open)") && document.querySelector("select:open")) await pause(100);
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A page or a fragment. Once the session has ended or the run is gone, the page starts afresh. */
export async function fetchHtml(address) {
  const response = await fetch(address);
  if (response.redirected) location.reload();
  if (response.status === 404) location.assign(location.pathname);
  if (!response.ok || response.redirected) throw new Error(`${address} answered ${response.status}.`);
  return response.text();
}

export const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
