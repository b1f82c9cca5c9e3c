// The map under the routes: street tiles where they can be reached, otherwise bundled coastlines.

const PROBE_MS = 1500;
const config = JSON.parse(document.getElementById("basemap").textContent);

// A tile that hangs would stop Plotly from ever drawing the routes, so one is tried first.
let tilesAnswer = config.tiles
  ? fetch(config.tiles.replace(/\{[xyz]\}/g, "0"), { signal: AbortSignal.timeout(PROBE_MS) }).then(
      (response) => response.ok,
      () => false,
    )
  : Promise.resolve(false);

/** Switches to the bundled map permanently, and returns whether tiles were in use. */
export async function giveUpTiles() {
  const wereInUse = await tilesAnswer;
  tilesAnswer = Promise.resolve(false);
  return wereInUse;
}

/** A ring whose longitudes run on past 180°. One that circles the south pole is closed through it. */
function unwrapped(points) {
  let previous = points[0][0];
  const lons = points.map(([lon]) => (previous = lon - 360 * Math.round((lon - previous) / 360)));
  // Eurasia's coast starts east of 180°, and has to be in the same copy of the world as its hole, the Caspian.
  const shift = 360 * Math.round(lons.reduce((sum, lon) => sum + lon) / lons.length / 360);
  const ring = points.map(([, lat], i) => [lons[i] - shift, lat]);
  const [first, last] = [ring[0], ring.at(-1)];
  return Math.abs(last[0] - first[0]) < 180 ? ring : [...ring, [last[0], -89], [first[0], -89], first];
}

async function loadLand() {
  const [response] = await Promise.all([fetch(config.land), import("../vendor/topojson-client/topojson-client.min.js")]);
  const world = await response.json();
  const { features } = topojson.feature(world, world.objects.land);
  return features.flatMap(({ geometry }) => geometry.coordinates).map((rings) => rings.map(unwrapped));
}

/** Full detail near the view and less further off, because all 400,000 points take seconds to draw. */
function thinned(ring, { center, zoom }) {
  const pixel = 360 / 512 / 2 ** zoom;
  let [keptLon, keptLat] = [Infinity, Infinity];
  return ring.filter(([lon, lat], index) => {
    const away = Math.abs(((lon - center.lon + 900) % 360) - 180) + Math.abs(lat - center.lat);
    const isKept = index === ring.length - 1 || Math.abs(lon - keptLon) + Math.abs(lat - keptLat) > pixel + away / 200;
    if (isKept) [keptLon, keptLat] = [lon, lat];
    return isKept;
  });
}

// The coastlines load in parallel with Plotly, unless tiles are available.
let land;
tilesAnswer.then((answers) => answers || (land ??= loadLand()));
const landAddresses = new WeakMap();

/** Plotly copies and compares its style, so the style holds this address and not the polygons. */
async function landAddress(view) {
  if (!landAddresses.has(view)) {
    const coordinates = (await (land ??= loadLand()))
      .map((rings) => rings.map((ring) => thinned(ring, view)))
      .filter(([coast]) => coast.length > 3);
    const features = coordinates.map((rings) => ({ type: "Feature", geometry: { type: "Polygon", coordinates: rings } }));
    landAddresses.set(view, URL.createObjectURL(new Blob([JSON.stringify({ type: "FeatureCollection", features })])));
  }
  return landAddresses.get(view);
}

export async function basemapStyle(view, dark) {
  const background = (colour) => ({ id: "sea", type: "background", paint: { "background-color": colour } });
  if (await tilesAnswer) {
    const source = { type: "raster", tiles: [config.tiles], tileSize: 256, maxzoom: 19, attribution: config.credit };
    const tone = dark
      ? { "raster-brightness-min": 0.5, "raster-brightness-max": 0.04 }
      : { "raster-brightness-min": 0.45 };
    const layer = { id: "streets", type: "raster", source: "streets", paint: { "raster-saturation": -0.9, ...tone } };
    const layers = [background(dark ? "#14181d" : "#eef1f4"), layer];
    return { id: `streets-${dark}`, version: 8, sources: { streets: source }, layers };
  }
  const data = await landAddress(view);
  const fill = { id: "land", type: "fill", source: "land", paint: { "fill-color": dark ? "#20262d" : "#f8f8f6" } };
  return {
    id: `${data}-${dark}`,
    version: 8,
    sources: { land: { type: "geojson", data, attribution: "Natural Earth" } },
    layers: [background(dark ? "#11151a" : "#e1e8ee"), fill],
  };
}
