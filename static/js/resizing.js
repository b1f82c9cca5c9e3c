// Lets the panel be made wider or narrower, and remembers that. The wide tables have a width of their own.

const STEP_PIXELS = 24;
const WIDTHS = ["--panel", "--wide-panel"];

export function watchResizing(handle, panel) {
  const { style } = handle.parentElement;
  const name = () => WIDTHS[+Boolean(panel.querySelector(".wide"))];
  const resize = (pixels) => {
    style.setProperty(name(), `${Math.round(pixels)}px`);
    localStorage.setItem(name(), panel.offsetWidth);
  };
  WIDTHS.filter((each) => localStorage.getItem(each)).forEach((each) => style.setProperty(each, `${localStorage.getItem(each)}px`));
  new ResizeObserver(() => (handle.ariaValueNow = panel.offsetWidth)).observe(panel);

  handle.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", ({ pointerId, clientX }) => {
    if (handle.hasPointerCapture(pointerId)) resize(clientX - panel.getBoundingClientRect().left);
  });
  handle.addEventListener("keydown", ({ key }) => {
    const steps = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (steps) resize(panel.offsetWidth + steps * STEP_PIXELS);
  });
  handle.addEventListener("dblclick", () => {
    style.removeProperty(name());
    localStorage.removeItem(name());
  });
}
