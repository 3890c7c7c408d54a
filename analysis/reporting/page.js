// Adds hovering, zooming, sorting and searching to a page that reads well without them.
"use strict";

const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"];
const DAY = 86400000;
const [WIDTH, HEIGHT] = [360, 230.4]; // Those of a picture, in points.

function make(parent, tag, attributes = {}, text = "") {
  const node = parent instanceof SVGElement || tag === "svg"
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function figure(value, digits = 6) {
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

function moment(days, from = 0, to = 19) {
  return new Date(Math.round(days * DAY)).toISOString().replace("T", " ").slice(from, to);
}

// Three to six round values between low and high, each with its label.
function ticks(low, high, dates) {
  const rough = (high - low) / 4, power = 10 ** Math.floor(Math.log10(rough));
  const seconds = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400];
  const step = (dates && seconds.map(s => s / 86400).find(s => s >= rough))
    || [1, 2, 5, 10].map(k => k * power).find(s => s >= rough);
  const cut = step >= 1 ? [0, 10] : step >= 1 / 1440 ? [5, 16] : [11, 19], found = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) {
    found.push([k * step, dates ? moment(k * step, ...cut) : figure(k * step, 12)]);
  }
  return found;
}

// The place of the last value that is x or less, or -1.
function lastUntil(values, x) {
  let low = -1, high = values.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (values[middle] <= x) low = middle; else high = middle;
  }
  return low;
}

// The two edges of the column of cells that holds x. An edge in the CSV is rounded.
function cellAt({ edges }, x) {
  const k = Math.min(Math.max(lastUntil(edges, x + 1e-8 * edges.at(-1)), 0), edges.length - 2);
  return edges.slice(k, k + 2);
}

// A layer over a picture. It draws the series only once the view differs from the picture's.
class Chart {
  constructor(holder, frame, series, hasPicture) {
    Object.assign(this, { frame, hasPicture, view: [...frame.x], at: null });
    this.meshes = series.filter(one => one.shape === "cells");
    this.series = series.filter(one => one.shape !== "cells");
    [this.left, this.top, this.right, this.bottom] = frame.box.map((s, k) => s * (k % 2 ? HEIGHT : WIDTH));
    this.svg = make(holder, "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "layer", tabindex: 0 });
    this.drawing = make(this.svg, "g");
    this.mark = make(this.svg, "rect", { y: this.top, height: this.bottom - this.top, class: "mark" });
    const tools = make(holder.parentNode, "div", { class: "tools" });
    holder.after(tools);
    for (const [label, act] of [
      ["Zoom in", () => this.zoom(1 / 4)], ["Zoom out", () => this.zoom(4)], ["Reset", () => this.look(...frame.x)],
    ]) make(tools, "button", { type: "button" }, label).onclick = act;
    this.readout = make(tools, "output", {}, "Point or tap for values. Drag across to zoom.");
    this.svg.onpointerdown = event => { this.start = this.xOf(event); this.point(this.start); };
    this.svg.onpointermove = event => this.point(this.xOf(event), event.buttons ? this.start : undefined);
    this.svg.onpointerup = event => this.release(this.xOf(event));
    this.svg.ondblclick = () => this.look(...frame.x);
    this.svg.onkeydown = event => this.step({ ArrowLeft: -1, ArrowRight: 1 }[event.key]);
    this.draw();
  }

  across(x) { return this.left + (this.right - this.left) * (x - this.view[0]) / (this.view[1] - this.view[0]); }

  down(y) {
    const scale = this.frame.log ? Math.log : v => v, [low, high] = this.frame.y.map(scale);
    return this.bottom - (this.bottom - this.top) * (scale(y) - low) / (high - low);
  }

  xOf(event) {
    const box = this.svg.getBoundingClientRect();
    const share = ((event.clientX - box.left) / box.width * WIDTH - this.left) / (this.right - this.left);
    return this.view[0] + (this.view[1] - this.view[0]) * Math.min(Math.max(share, 0), 1);
  }

  release(x) {
    const start = this.start;
    this.start = undefined;
    if (Math.abs(this.across(x) - this.across(start)) > 6) this.look(Math.min(x, start), Math.max(x, start));
  }

  zoom(factor) {
    const [low, high] = this.view, centre = this.at ?? (low + high) / 2, half = factor * (high - low) / 2;
    this.look(centre - half, centre + half);
  }

  look(low, high) {
    const [first, last] = this.frame.x;
    if (high - low < (this.frame.dates ? 2 / 86400 : 1e-9 * (last - first))) return;
    this.view = [Math.max(low, first), Math.min(high, last)];
    this.draw();
    if (this.at !== null) this.show(this.at);
  }

  step(direction) {
    const times = (this.series[0] ?? this.meshes[0]).x, k = lastUntil(times, this.at ?? -Infinity);
    const next = direction > 0 ? times[k + 1] : times.findLast(time => time < this.at);
    if (direction && next !== undefined) this.show(next);
  }

  // It snaps to a point that is near, so that a trade's own time and price are shown.
  point(x, start) {
    const near = this.series.flatMap(({ x: times }) => {
      const k = lastUntil(times, x);
      return times.slice(Math.max(k, 0), k + 2);
    }).sort((a, b) => Math.abs(a - x) - Math.abs(b - x))[0];
    this.show(Math.abs(this.across(near) - this.across(x)) < 5 ? near : x);
    if (start === undefined) return;
    const ends = [this.across(start), this.across(x)];
    this.mark.setAttribute("x", Math.min(...ends));
    this.mark.setAttribute("width", Math.abs(ends[0] - ends[1]) + 1);
  }

  show(x) {
    this.at = x;
    this.mark.setAttribute("x", this.across(x) - 0.5);
    this.mark.setAttribute("width", x >= this.view[0] && x <= this.view[1] ? 1 : 0);
    const when = time => this.frame.dates ? moment(time) : figure(time, 8);
    this.readout.replaceChildren();
    make(this.readout, "b", {}, this.frame.dates ? `${when(x)} UTC` : `At ${when(x)}`);
    for (const { name, x: times, y, shape } of this.series) {
      const k = lastUntil(times, x);
      if (k < 0 || Number.isNaN(y[k])) continue;
      const value = this.frame.percent ? `${figure(100 * y[k])}%` : figure(y[k]);
      const since = shape !== "steps" && times[k] !== x && y[k + 1] !== y[k] ? ` (at ${when(times[k])})` : "";
      make(this.readout, "span", {}, `${name}: ${value}${since}`);
    }
    for (const mesh of this.meshes) {
      const [start] = cellAt(mesh, x), total = mesh.shades.filter((_, k) => cellAt(mesh, mesh.x[k])[0] === start);
      make(this.readout, "span", {}, `${mesh.name}: ${figure(total.reduce((a, b) => a + b, 0))} in all`);
    }
  }

  draw() {
    const { drawing, frame, left, top, right, bottom } = this;
    drawing.replaceChildren();
    if (this.hasPicture && this.view.every((x, k) => x === frame.x[k])) return;
    make(drawing, "rect", { x: left, y: top - 2, width: right - left + 2, height: bottom - top + 8, fill: "#fff" });
    make(drawing, "rect", { x: 0, y: bottom + 5, width: WIDTH, height: 13, fill: "#fff" });
    for (const [x, label] of ticks(...this.view, frame.dates)) {
      const at = this.across(x), anchor = at > WIDTH - 30 ? "end" : "middle";
      make(drawing, "path", { d: `M${at} ${top}V${bottom + 3}`, stroke: "#E4E7EB" });
      make(drawing, "text", { x: at, y: bottom + 14, "text-anchor": anchor }, label);
    }
    for (const level of frame.levels) {
      make(drawing, "path", { d: `M${left} ${this.down(level)}H${right}`, stroke: "#E4E7EB" });
      if (this.hasPicture) continue;
      make(drawing, "text", { x: left - 4, y: this.down(level) + 3, "text-anchor": "end" }, `${100 * level}%`);
    }
    const [width, height] = [right - left, bottom - top];
    const pane = make(drawing, "svg", { x: left, y: top, width, height, viewBox: `${left} ${top} ${width} ${height}` });
    for (const mesh of this.meshes) this.shade(pane, mesh);
    for (const one of this.series) this.trace(pane, one);
  }

  shade(pane, mesh) {
    mesh.x.forEach((x, k) => {
      const [start, end] = cellAt(mesh, x).map(edge => Math.min(Math.max(this.across(edge), 0), WIDTH));
      const top = this.down(mesh.y[k] + mesh.height / 2), height = this.down(mesh.y[k] - mesh.height / 2) - top;
      const opacity = Math.sqrt(mesh.shades[k] / mesh.darkest);
      if (end > start) make(pane, "rect", { x: start, y: top, width: end - start, height, fill: mesh.colour, opacity });
    });
  }

  trace(pane, { x, y, colour, width = 1.4, dashes = "", opacity = 1, shape }) {
    const first = Math.max(lastUntil(x, this.view[0]), 0), last = lastUntil(x, this.view[1]) + 1;
    let path = "", isJoined = false;
    for (let k = first; k <= Math.min(last, x.length - 1); k++) {
      // Far outside the view, a browser would draw a dashed line for ever.
      const across = Math.min(Math.max(this.across(x[k]), -1e5), 1e5), down = this.down(y[k]);
      if (!Number.isFinite(down)) { isJoined = false; continue; }
      if (shape === "dots") path += `M${across} ${down}h0`;
      else if (!isJoined) path += `M${across} ${down}`;
      else path += shape === "steps" ? `H${across}V${down}` : `L${across} ${down}`;
      isJoined = true;
    }
    make(pane, "path", {
      d: path, fill: "none", stroke: colour, opacity, "stroke-dasharray": dashes,
      "stroke-width": shape === "dots" ? 3 : width, "stroke-linecap": shape === "dots" ? "round" : "butt",
    });
  }
}

// A plot's points are those of its CSV, whose rows go series by series.
function chartOf(holder) {
  const frame = JSON.parse(holder.dataset.frame), link = holder.parentNode.querySelector("a[download]").href;
  const lines = decodeURIComponent(link.slice(link.indexOf(",") + 1)).split("\n").slice(1);
  const series = frame.series.flatMap(({ count, ...style }) => {
    const cells = lines.splice(0, count).map(line => line.split(",").slice(-frame.columns));
    const x = cells.map(([cell]) => frame.dates ? Date.parse(`${cell}Z`) / DAY : Number(cell));
    const column = k => cells.map(row => row[k] ? Number(row[k]) : NaN);
    return style.shape ? [{ ...style, x, y: column(1), shades: column(2) }] : [];
  });
  if (series.length) new Chart(holder, frame, series, true);
}

function togglePath(row, { dates, series }, button) {
  button.setAttribute("aria-expanded", !row.path);
  if (row.path) { row.path.remove(); row.path = null; return; }
  row.path = make(row.parentNode, "tr", { class: "path" });
  row.after(row.path);
  const block = make(make(row.path, "td", { colspan: row.cells.length }), "div");
  const times = series.flatMap(one => one.x), first = Math.min(...times), last = Math.max(...times);
  const margin = (last - first) / 50 || 0.01, key = make(block, "p", { class: "quiet" }, "Price of ");
  const lines = series.map(({ name, x, y }, k) => {
    make(key, "span", { style: `color: ${COLOURS[k]}` }, `— ${name} `);
    const held = { x: [first - margin, ...x.slice(1), last + margin], y: [...y, y.at(-1)] };
    return { name, ...held, colour: COLOURS[k], shape: "steps" };
  });
  const frame = {
    box: [0.1, 0.02, 0.98, 0.9], x: [first - margin, last + margin], y: [-0.02, 1.02],
    levels: [0, 0.25, 0.5, 0.75, 1], dates, percent: true,
  };
  new Chart(make(block, "div", { class: "picture" }), frame, lines, false);
}

function sortBy(table, column, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = row => row.cells[column].textContent, value = row => parseFloat(text(row).replaceAll(",", ""));
  const rows = [...table.tBodies[0].rows].filter(row => row.className !== "path");
  const isNumeric = rows.every(row => ["", "–"].includes(text(row)) || !Number.isNaN(value(row)));
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  rows.sort((a, b) => isNumeric && column
    ? Number.isNaN(value(a)) - Number.isNaN(value(b)) || sign * (value(a) - value(b))
    : sign * byText(text(a), text(b)));
  table.tBodies[0].append(...rows.flatMap(row => row.path ? [row, row.path] : [row]));
}

function asButton(cell, act) {
  const label = cell.textContent || "name";
  cell.replaceChildren();
  const button = make(cell, "button", { type: "button", class: "plain" }, label);
  button.onclick = () => act(button);
}

function offerMarkets(table) {
  const rows = [...table.tBodies[0].rows], paths = JSON.parse(document.getElementById("paths").textContent);
  const tools = make(table.parentNode, "p");
  table.parentNode.before(tools);
  const search = make(tools, "input", { type: "search", placeholder: "Find by name", "aria-label": "Find by name" });
  make(tools, "span", { class: "quiet" }, ` Click a heading to sort${paths.length ? ", or a name for its prices" : ""}.`);
  search.oninput = () => rows.forEach(row => {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(search.value.toLowerCase());
    if (row.path) row.path.hidden = row.hidden;
  });
  paths.forEach((path, k) => asButton(rows[k].cells[0], button => togglePath(rows[k], path, button)));
  [...table.tHead.rows[0].cells].forEach((heading, k) => asButton(heading, () => sortBy(table, k, heading)));
}

document.querySelectorAll("[data-frame]").forEach(chartOf);
document.querySelectorAll("#markets").forEach(offerMarkets);
