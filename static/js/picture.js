// Saves the map or the gallery as a PNG for a slide, with a title, what it is limited to, a legend and the credit.

import { ink, paper } from "./canvas.js";
import { hiding } from "./controls.js";
import { say } from "./editing.js";
import { RouteMap } from "./map.js";

const [WIDTH, HEIGHT, RATIO] = [1280, 720, 2];
const MARGIN = 28;
const LEGEND_WIDTH = 310;
const ROW = 17;
const QUIET = "#7a8390";
const GALLERY_NAME_WIDTH = 230;
const MOST_GALLERY_ROWS = 8;

class Slide {
  canvas = Object.assign(document.createElement("canvas"), { width: WIDTH * RATIO, height: HEIGHT * RATIO });
  context = this.canvas.getContext("2d");

  constructor() {
    this.context.scale(RATIO, RATIO);
    Object.assign(this.context, { fillStyle: paper(), textBaseline: "top", lineJoin: "round", lineCap: "round" }).fillRect(0, 0, WIDTH, HEIGHT);
  }

  /** Breaks at spaces, and within a word only if that is wider than a line. */
  wrapped(text, size, width, weight = 400) {
    this.context.font = `${weight} ${size}px Inter, system-ui, sans-serif`;
    const fits = (line) => this.context.measureText(line).width <= width;
    const pieces = text.trim().split(/\s+/).flatMap((word) => (fits(word) ? [` ${word}`] : [" ", ...word]));
    return pieces.reduce((lines, piece) => (fits(lines.at(-1) + piece) ? lines.with(-1, (lines.at(-1) + piece).trimStart()) : [...lines, piece.trimStart()]), [""]);
  }

  /** Gives the height that the text took. */
  write(text, x, y, { size = 13, width = WIDTH - 2 * MARGIN, weight, colour = ink() } = {}) {
    const lines = this.wrapped(text, size, width, weight);
    this.context.fillStyle = colour;
    lines.forEach((line, i) => this.context.fillText(line, x, y + i * size * 1.3));
    return lines.length * size * 1.3;
  }
}

let still;

/** A second map out of sight, so that the picture has its own size whatever the window's. */
async function copyOf(map, width, height) {
  if (!still) {
    const frame = Object.assign(document.createElement("div"), { className: "map-frame still-map", inert: true });
    document.querySelector(".stage").append(frame);
    still = new RouteMap(frame.appendChild(document.createElement("div")), document.createElement("p"));
  }
  Object.assign(still.element.style, { width: `${width}px`, height: `${height}px` });
  await map.drawing;
  Plotly.purge(still.element);
  await still.copy(map, RATIO);
  return still;
}

async function drawMap(slide, source, top, bottom) {
  const box = [MARGIN, top, WIDTH - 3 * MARGIN - LEGEND_WIDTH, bottom - top];
  const map = await copyOf(source, box[2], box[3]);
  // A WebGL canvas can be read only straight after it has drawn.
  await new Promise((resolve) => {
    map.inner.once("render", () => resolve(slide.context.drawImage(map.inner.getCanvas(), ...box)));
    map.inner.triggerRepaint();
  });
  map.overlay.paint();
  slide.context.drawImage(map.overlay.canvas, ...box);
  const { highlighted, routesInView, shown } = map.overlay;
  const lines = highlighted?.toSorted((one, other) => (other.group.weight ?? 0) - (one.group.weight ?? 0)) ?? [...routesInView, ...shown.filter(({ group }) => group.role === "outliers")];
  drawLegend(slide, [...new Map(lines.map(({ group }) => [group.key, group])).values()], top, bottom);
  const credit = map.element.querySelector(".maplibregl-ctrl-attrib")?.textContent.trim() ?? "";
  return [credit && `Map: ${credit}.`, map.status.textContent].join(" ");
}

function drawLegend(slide, groups, top, bottom) {
  const [left, width] = [WIDTH - MARGIN - LEGEND_WIDTH, LEGEND_WIDTH - 28];
  let y = top;
  for (const [i, { name, colour }] of groups.entries()) {
    if (y + ROW * (slide.wrapped(name, 13, width).length + 1) > bottom) {
      return slide.write(`and ${(groups.length - i).toLocaleString("en")} more`, left + 28, y, { colour: QUIET });
    }
    Object.assign(slide.context, { strokeStyle: colour, lineWidth: 5 }).stroke(new Path2D(`M${left + 3},${y + 6}h14`));
    y += slide.write(name, left + 28, y, { width }) + 7;
  }
}

function drawGallery(slide, gallery, top, bottom) {
  const sections = [...gallery.querySelectorAll("section")];
  const [left, rows] = [MARGIN + GALLERY_NAME_WIDTH + 10, Math.min(sections.length, MOST_GALLERY_ROWS)];
  const rowHeight = (bottom - top) / rows;
  const size = Math.min(rowHeight, (WIDTH - MARGIN - left) / 12);
  const [across, down] = [Math.floor((WIDTH - MARGIN - left) / size + 0.01), Math.floor(rowHeight / size + 0.01)];
  sections.slice(0, rows).forEach((section, row) => {
    const [y, colour, [name, count]] = [top + row * rowHeight, section.style.getPropertyValue("--colour"), section.querySelector("h2").children];
    const height = slide.write(name.textContent, MARGIN, y + 8, { size: 15, weight: 600, width: GALLERY_NAME_WIDTH });
    slide.write(count.textContent.replace(/^\d+ of /, ""), MARGIN, y + 10 + height, { colour: QUIET });
    [...section.querySelectorAll("polyline")].slice(0, across * down).forEach((figure, i) => {
      const path = new Path2D();
      const place = new DOMMatrix().translate(left + (i % across) * size, y + Math.floor(i / across) * size).scale(size / 100);
      path.addPath(new Path2D(`M${figure.getAttribute("points")}`), place);
      Object.assign(slide.context, { strokeStyle: colour, lineWidth: 1.8 }).stroke(path);
    });
  });
  const rest = sections.length > rows ? ` These are the first ${rows} of ${sections.length} clusters.` : "";
  return `Each figure is turned and scaled to lie like its cluster's representative.${rest}`;
}

/** `notes` are the lines under the title. The gallery is drawn if it covers the map. */
async function savePicture(map, gallery, title, notes) {
  const slide = new Slide();
  let top = MARGIN - 6 + slide.write(title, MARGIN, MARGIN - 6, { size: 24, weight: 650 });
  for (const note of notes) top += slide.write(note, MARGIN, top + 2, { size: 14 });
  const edges = [Math.ceil(top) + 14, HEIGHT - MARGIN - 6];
  const footnote = gallery.hidden ? await drawMap(slide, map, ...edges) : drawGallery(slide, gallery, ...edges);
  slide.write(footnote, MARGIN, edges[1] + 8, { size: 11, colour: QUIET });
  const href = URL.createObjectURL(await new Promise((resolve) => slide.canvas.toBlob(resolve)));
  Object.assign(document.createElement("a"), { href, download: `${title}.png` }).click();
}

/** Its words are those of the page, as that stands. */
export async function takePicture(button, map, gallery) {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent.trim());
  const [opened, chips] = [map.overlay.highlighted ? texts("#detail h2").slice(0, 1) : [], texts(".chip")];
  const limits = [chips.length && `Filtered: ${chips.join("; ")}.`, hiding().text && "Some clusters are hidden."].filter(Boolean);
  const run = texts("#run-strip .row p")[0].replace(` by ${document.getElementById("result").dataset.by}`, "");
  const heading = [...opened, ...texts("#result h2"), run].join(" · ");
  button.disabled = true;
  await savePicture(map, gallery, texts("h1")[0], [heading, limits.join(" ")].filter(Boolean)).catch((error) => {
    console.error(error);
    say("refused", "The picture could not be made. It needs a map that has been drawn.");
  });
  button.disabled = false;
}
