// Routes in Web Mercator, where the world is 1 wide and 1 high.

export const toX = (lon) => lon / 360 + 0.5;
export const toY = (lat) => 0.5 - Math.asinh(Math.tan((Math.max(-85, Math.min(85, lat)) * Math.PI) / 180)) / (2 * Math.PI);
export const toLon = (x) => (x - 0.5) * 360;
export const toLat = (y) => (Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) * 180) / Math.PI;

export const floats = ({ bdata }) => new Float32Array(Uint8Array.from(atob(bdata), (letter) => letter.charCodeAt(0)).buffer);

/** The server's traces, as one line a track. */
export function linesOf(traces) {
  return traces.flatMap((group) => {
    const [lons, lats] = [floats(group.lon), floats(group.lat)];
    const lines = [];
    for (let start = 0, end = 0; end < lons.length; end++) {
      if (!Number.isNaN(lons[end])) continue;
      const [id, label] = group.tracks[lines.length] ?? [];
      const [xs, ys] = [Float64Array.from(lons.subarray(start, end), toX), Float64Array.from(lats.subarray(start, end), toY)];
      lines.push({ id, label, group, xs, ys });
      start = end + 1;
    }
    return lines;
  });
}

/** The line nearest to a point, within reach. Unlike Plotly's hovering, this also finds the middle of a long leg. */
export function nearestLine(lines, [pointX, y], reach) {
  let [nearest, least] = [null, reach ** 2];
  for (const line of lines) {
    const { xs, ys } = line;
    const x = pointX + Math.round(xs[xs.length >> 1] - pointX);
    for (let i = 1; i < xs.length; i++) {
      const dx = xs[i] - xs[i - 1], dy = ys[i] - ys[i - 1], px = x - xs[i - 1], py = y - ys[i - 1];
      const along = Math.max(0, Math.min(1, (px * dx + py * dy) / (dx * dx + dy * dy || 1)));
      const distance = (px - along * dx) ** 2 + (py - along * dy) ** 2;
      if (distance <= least) [nearest, least] = [line, distance];
    }
  }
  return nearest;
}
