// The schedule forms: shows only the fields that apply, and offers the browser's time zone.

function showWhatApplies(form) {
  for (const part of form.querySelectorAll("[data-if]")) {
    const [name, ...values] = part.dataset.if.split(" ");
    part.hidden = part.querySelector("input, select").disabled = !values.includes(form.elements[name].value);
  }
}

for (const form of document.querySelectorAll(".schedule-form")) {
  showWhatApplies(form);
  form.addEventListener("change", () => showWhatApplies(form));
}

const zone = document.querySelector("[data-new] [name=time_zone]");
if (zone) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
