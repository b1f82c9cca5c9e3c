// What the map's overlay and the feature plot share: a sharp canvas, a lasso and a tooltip.

const MOST_CORNERS = 40;
const CLICK_PIXELS = 6;

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");
export const ink = () => (darkScheme.matches ? "#e6e9ed" : "#1a2029");
export const paper = () => (darkScheme.matches ? "#1a1f26" : "#ffffff");

/** Clears the canvas, and gives a context that draws in CSS pixels. */
export function freshContext(canvas, ratio = devicePixelRatio) {
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = canvas.clientHeight * ratio;
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.lineJoin = context.lineCap = "round";
  return context;
}

export function outline(context, ring) {
  context.save();
  context.beginPath();
  ring.forEach(([x, y]) => context.lineTo(x, y));
  context.closePath();
  context.setLineDash([5, 5]);
  Object.assign(context, { strokeStyle: ink(), lineWidth: 1.2, globalAlpha: 0.8 });
  context.stroke();
  context.restore();
}

/** Follows drags on a canvas. A finished ring has few enough corners to fit in an address. */
export function watchLasso(canvas, { onDraw, onRing, onClick }) {
  let ring = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    ring = [[event.offsetX, event.offsetY]];
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!ring) return;
    ring.push([event.offsetX, event.offsetY]);
    onDraw(ring);
  });
  canvas.addEventListener("pointercancel", () => onDraw((ring = null)));
  canvas.addEventListener("pointerup", (event) => {
    const drawn = ring;
    onDraw((ring = null));
    if (!drawn) return;
    const [x, y] = drawn[0];
    if (drawn.every((point) => Math.hypot(point[0] - x, point[1] - y) < CLICK_PIXELS)) return onClick?.(event);
    const step = Math.ceil(drawn.length / MOST_CORNERS);
    onRing([...drawn.slice(0, -1).filter((_, index) => index % step === 0), drawn.at(-1)]);
  });
}

const tooltip = Object.assign(document.createElement("div"), { className: "tooltip", hidden: true });
const [title, subtitle] = ["strong", "span"].map((tag) => tooltip.appendChild(document.createElement(tag)));
document.body.append(tooltip);

/** Names a track beside the pointer; with no track, hides the tooltip. */
export function tellTrack(track, { clientX, clientY } = {}) {
  tooltip.hidden = !track;
  if (!track) return;
  title.textContent = track.label;
  subtitle.textContent = track.group.name;
  tooltip.style.setProperty("--colour", track.group.colour);
  tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
}
