// The preview: the server reads the files again after each change, and the map follows.

import { RouteMap } from "./map.js";

const byId = (id) => document.getElementById(id);

if (byId("preview")) {
  const map = new RouteMap(byId("map"), byId("map-status"));
  let shown;
  const follow = () => {
    const { routes, importable } = byId("findings").dataset;
    if (byId("import")) byId("import").disabled = importable === undefined;
    if (byId("preview-state").querySelector(".alert")) {
      document.querySelectorAll("#preview details").forEach((details) => (details.open = true));
    }
    if (routes !== shown) map.show(routes);
    shown = routes;
  };
  follow();
  // An arrow key changes which answer is chosen, so only the question's button sends one.
  byId("preview").addEventListener("change", (event) => event.target.closest(".question") && event.stopImmediatePropagation(), true);
  document.addEventListener("htmx:afterSwap", follow);
}
