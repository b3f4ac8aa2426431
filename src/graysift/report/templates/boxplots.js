// Draws a region's panels. The numbers come from report/panels.py, as heights from 0 to 1,000.

const PLOT = { height: 250, top: 8, axis: 62, foot: 58, gap: 16, leastBox: 36 };

function element(space, tag, attributes, children) {
  const made = document.createElementNS(`http://www.w3.org/${space}`, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
const html = (tag, attributes, ...children) => element("1999/xhtml", tag, attributes, children);
const svg = (tag, attributes, ...children) => element("2000/svg", tag, attributes, children);

const isSampled = (plot) => plot.boxes.some(([n, , points]) => points.length < n);
const level = (height) => PLOT.top + PLOT.height * (1 - height / 1000);
const rule = (x1, x2, height, style) => svg("line", { x1, x2, y1: level(height), y2: level(height), ...style });
const words = (x, y, text, style) => svg("text", { x, y, "text-anchor": "middle", fill: "#59616b", ...style }, text);

/** The panels side by side if `width` allows, or else one above another, each with its axis. */
function drawPanels(plot, comparison, width) {
  const panels = comparison.panels.map(({ title, slots }) => ({
    title,
    boxes: slots.map(({ place, ...slot }) => ({ ...slot, box: plot.boxes[place] })),
  }));
  const shares = panels.map(({ boxes }, i) => boxes.length * (i ? 1 : 1.5));
  const unit = (width - PLOT.axis - PLOT.gap * panels.length) / shares.reduce((a, b) => a + b);
  if (unit >= PLOT.leastBox) {
    return panels.map((panel, i) => drawPanel(panel, plot, comparison, i ? 0 : PLOT.axis, unit * shares[i]));
  }
  const room = width - PLOT.axis;
  return panels.flatMap((panel) => inRows(panel, room)).map((row) => drawPanel(row, plot, comparison, PLOT.axis, room));
}

/** A panel cut into as many rows as keep its boxes legible. A rule's boxes stay together. */
function inRows({ title, boxes }, room) {
  const together = boxes.filter(({ label }) => label === boxes[0].label).length;
  const sets = boxes.length / together;
  const rows = Math.ceil(sets / Math.max(1, Math.floor(room / PLOT.leastBox / together)));
  const size = Math.ceil(sets / rows) * together;
  return Array.from({ length: Math.ceil(boxes.length / size) }, (_, row) => ({
    title: row ? `${title}, continued` : title,
    boxes: boxes.slice(row * size, (row + 1) * size),
  }));
}

/** Up to three lines of `room` letters. The key above the panels has the names in full. */
function wrapped(label, room) {
  const lines = label.match(new RegExp(`\\S.{0,${room - 1}}(?=\\s|$)|\\S+`, "g")) ?? [];
  return lines.slice(0, 3).map((line, row) =>
    (line.length > room || (row === 2 && lines.length > 3) ? `${line.slice(0, room - 1)}…` : line));
}

function drawPanel({ title, boxes }, plot, comparison, axis, width) {
  const colours = new Map(comparison.colours);
  const foot = level(0);
  const step = width / boxes.length;
  const parts = plot.ticks.flatMap(([height, text]) => [
    rule(axis, axis + width, height, { stroke: "#e4e6e9" }),
    axis ? words(axis - 5, level(height) + 4, text, { "text-anchor": "end" }) : "",
  ]);
  const [, , median] = plot.boxes[0][1];
  if (median !== undefined) {
    parts.push(rule(axis, axis + width, median, { stroke: comparison.colours[0][1], "stroke-dasharray": "5 4" }));
  }
  parts.push(svg("rect", { x: axis + 0.5, y: PLOT.top, width: width - 1, height: PLOT.height, fill: "none", stroke: "#b9bec4" }));
  if (axis) parts.push(words(axis - 5, foot + 14, "n", { "text-anchor": "end", "font-style": "italic" }));
  boxes.forEach(({ group, label, box }, i) => {
    const x = axis + step * (i + 0.5);
    const size = { "font-size": Math.min(11, step / 3.2) };
    parts.push(...drawBox(box, x, Math.min(30, 0.34 * step), colours.get(group)));
    parts.push(words(x, foot + 14, box[0].toLocaleString("en"), size));
    const alike = boxes.filter((other) => other.label === label);
    if (alike[0] !== boxes[i]) return;
    wrapped(label, Math.floor((step * alike.length) / 5.4)).forEach((text, row) => {
      parts.push(words(x + (step * (alike.length - 1)) / 2, foot + 29 + 12 * row, text, { "font-size": 10 }));
    });
  });
  const frame = { width: axis + width, viewBox: `0 0 ${axis + width} ${foot + PLOT.foot}`, role: "img", "aria-label": title };
  return html("figure", {}, html("figcaption", { style: `margin-left:${axis}px` }, title), svg("svg", frame, ...parts));
}

function drawBox([, five, steps], x, half, fill) {
  let height = 0;
  const parts = steps.map((step, i) => {
    height += step;
    const cx = x + 0.8 * half * (2 * ((i * 0.618034 + 0.5) % 1) - 1);
    return svg("circle", { cx, cy: level(height), r: 2.2, fill, "fill-opacity": 0.6 });
  });
  if (!five.length) return parts;
  const [lowest, lower, median, upper, highest] = five.map(level);
  const d = `M${x - half},${lower}h${2 * half}V${upper}h${-2 * half}Z M${x - half},${median}h${2 * half}
    M${x},${lowest}V${lower} M${x},${upper}V${highest}`;
  return [...parts, svg("path", { d, fill: "none", stroke: "#1d2126" })];
}
