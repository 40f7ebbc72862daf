// Charts that share a cursor and a zoom, from the JSON of a chart.Group. Positions
// are rows throughout; only uPlot sees the axis's own unit.

function element(tag, className, ...children) {
  const e = document.createElement(tag);
  e.className = className;
  e.append(...children);
  return e;
}

const minus = (text) => String(text).replace(/^-/, "−");
const colour = (classes) => getComputedStyle(document.documentElement).getPropertyValue("--" + classes.split(" ")[0]).trim();

// before returns the index of the last of some rising values that is at most x, or -1.
function before(values, x) {
  let [low, high] = [-1, values.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (values[middle] <= x) low = middle;
    else high = middle;
  }
  return low;
}

function nearest(values, x) {
  const i = before(values, x);
  return i < 0 || values[i + 1] - x < x - values[i] ? i + 1 : i;
}

// tickLabels writes an axis's ticks in the style that suits the largest.
function tickLabels(_, ticks) {
  const largest = Math.max(...ticks.map(Math.abs));
  const [unit, suffix] = largest >= 1e6 ? [1e6, "M"] : largest >= 1e4 ? [1e3, "k"] : [1, ""];
  return ticks.map((v) => {
    if (v === null || v === 0) return v === null ? "" : "0";
    if (largest >= 1e9 || largest < 1e-3) return minus(Number(v.toPrecision(12)).toExponential());
    return minus(Number((v / unit).toPrecision(12))) + suffix;
  });
}

function key(mark, classes) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("width", 20);
  svg.setAttribute("height", 10);
  path.setAttribute("class", `${mark} ${classes}`);
  path.setAttribute("d", { dots: "M13 5h.1", band: "M0 0h20v10H0" }[mark] ?? "M1 5h18");
  svg.append(path);
  return svg;
}

// A Plot is one chart of a group, in a figure that has a caption and may have a drawing.
class Plot {
  constructor(group, figure) {
    Object.assign(this, { group, figure });
    this.legend = element("span", "legend readout");
    this.box = element("div", "canvas");
    figure.querySelector("figcaption").append(this.legend);
    figure.querySelector("p").before(this.box);
    figure.classList.add("interactive");
    this.resizing = new ResizeObserver(() => this.box.clientWidth > 0 && this.u?.setSize(this.size()));
    this.resizing.observe(this.box);
  }

  size() {
    return { width: this.box.clientWidth, height: this.box.clientHeight };
  }

  update(chart) {
    this.chart = chart;
    const { x } = this.group;
    const pens = chart.series.flatMap((s) => (s.mark === "band" ? [s.y, s.top] : [s.y]).map((y) => ({ ...s, y })));
    const data = pens.length ? uPlot.join(pens.map((s) => [s.x.map(x), s.y])) : [[]];
    pens.forEach((s, i) => {
      // A held value counts towards the scale wherever it is in view.
      const [y, end] = [data[i + 1], x(s.x.at(-1))];
      for (let k = 1; s.mark === "stairs" && data[0][k] <= end; k++) if (y[k] === undefined) y[k] = y[k - 1];
    });
    const shades = [...new Map(chart.shades.map((s) => [s.name, { ...s, mark: "band" }])).values()];
    const shape = JSON.stringify([...pens, ...shades].map((s) => [s.name, s.mark, s.class]));
    if (shape === this.shape) return this.u.setData(data, false);
    this.shape = shape;
    this.outputs = new Map();
    this.legend.replaceChildren();
    for (const s of [...chart.series, ...shades]) {
      if (this.outputs.has(s.name) || (s.name === "" && chart.series.some((other) => other.name !== ""))) continue;
      this.outputs.set(s.name, element("output", ""));
      this.legend.append(element("span", "", key(s.mark, s.class), s.name, this.outputs.get(s.name)));
    }
    this.u?.destroy();
    this.u = new uPlot(this.options(pens), data, this.box);
    this.cursor = this.u.over.appendChild(element("div", "cursor"));
    const point = (event) => this.group.point(this.group.row(this.u.posToVal(event.clientX - this.u.over.getBoundingClientRect().left, "x")));
    this.u.over.addEventListener("pointerdown", point);
    this.u.over.addEventListener("pointermove", (event) => (event.movementX || event.movementY) && point(event));
  }

  options(pens) {
    const { group, chart } = this;
    const axis = { stroke: () => colour("faint"), font: "12px system-ui, sans-serif", grid: { stroke: () => colour("grid"), width: 1 }, ticks: { show: false }, values: tickLabels };
    const longest = (labels) => Math.max(0, ...(labels ?? []).map((text) => text.length));
    const range = (_, low, high) => {
      const all = [low, high, ...this.chart.include].filter(Number.isFinite);
      [low, high] = all.length ? [Math.min(...all), Math.max(...all)] : [1, 1];
      const margin = 0.06 * (high - low) || Math.max(1, Math.abs(high) / 10);
      return chart.log ? uPlot.rangeLog(low, high, 10, false) : [low - margin, high + margin];
    };
    const tops = pens.flatMap((s, i) => (s.y === s.top ? [i + 1] : []));
    return {
      ...this.size(),
      padding: [10, 18, 0, 0],
      legend: { show: false },
      cursor: { x: false, y: false, points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => () => group.zoom() } },
      scales: { x: { time: false, auto: false }, y: { distr: chart.log ? 3 : 1, range } },
      axes: [
        { ...axis, size: 22, space: (_, __, low, high) => 45 + 8 * Math.max(1, Math.log10(Math.abs(high) / (high - low)) || 0), ...(chart.whole && { incrs: wholeSteps }) },
        { ...axis, space: 24, size: (_, labels) => Math.max(56, 12 + 7 * longest(labels)) },
      ],
      series: [{}, ...pens.map(penStyle)],
      bands: tops.map((i) => ({ series: [i, i - 1], fill: () => faded(colour(pens[i - 1].class), 0.18) })),
      hooks: {
        setSelect: [(u) => {
          const { left, width } = u.select;
          u.setSelect({ width: 0, height: 0 }, false);
          if (width > 4) group.zoom([left, left + width].map((at) => group.row(u.posToVal(at, "x"))));
        }],
        drawAxes: [() => this.backdrop()],
        draw: [() => this.read()],
      },
    };
  }

  // backdrop shades the chart's stretches, and marks where each place begins.
  backdrop() {
    const { u, group } = this;
    const { left, top, width, height } = u.bbox;
    const fill = (style, from, to, least) => {
      [from, to] = [from, to].map((row) => u.valToPos(group.x(row), "x", true));
      if (to < left || from > left + width) return;
      u.ctx.fillStyle = style;
      u.ctx.fillRect(Math.max(from, left), top, Math.max(Math.min(to, left + width) - Math.max(from, left), least * devicePixelRatio), height);
    };
    u.ctx.save();
    for (const s of this.chart.shades) fill(faded(colour(s.class), 0.18), ...s.rows, 2);
    const starts = (group.spec.places ?? []).slice(1).map((p) => p.rows[0]).filter((row) => row > group.view[0] && row < group.view[1]);
    if (starts.length < width / devicePixelRatio / 8) for (const row of starts) fill(colour("rule"), row, row, 1);
    u.ctx.restore();
  }

  // read moves the cursor, and writes each series' value there into the legend.
  read() {
    const { at, view } = this.group;
    if (!this.cursor) return;
    this.cursor.hidden = !(at >= view[0] && at <= view[1]);
    this.cursor.style.left = `${(100 * (at - view[0])) / (view[1] - view[0])}%`;
    const thinned = this.group.thinned();
    for (const [name, output] of this.outputs) {
      let about = "";
      const values = this.chart.series.filter((s) => s.name === name && at >= s.x[0] && at <= s.x.at(-1)).flatMap((s) => {
        let i = before(s.x, at);
        if (s.x[i] !== at && thinned) [i, about] = [nearest(s.x, at), "≈ "];
        else if (s.x[i] !== at && s.mark !== "stairs") return [];
        return [s.y[i], s.top[i]].filter(Number.isFinite);
      });
      output.value = values.length ? about + [...new Set([Math.min(...values), Math.max(...values)])].map(minus).join(" to ") : "";
    }
  }
}

const wholeSteps = Array.from({ length: 36 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));

const faded = (hex, opacity) => hex + Math.round(255 * opacity).toString(16);

function penStyle(s) {
  const has = (name) => s.class.split(" ").includes(name);
  const stroke = () => (has("wide") ? faded(colour(s.class), 0.3) : colour(s.class));
  const style = { stroke, width: has("thin") ? 1 : has("bold") ? 2.2 : has("wide") ? 6 : 1.5, points: { show: false } };
  if (has("dashed")) style.dash = [5, 5].map((length) => length * devicePixelRatio);
  if (s.mark === "band") style.stroke = "transparent";
  if (s.mark === "stairs") style.paths = uPlot.paths.stepped({ align: 1 });
  if (s.mark === "dots") Object.assign(style, { paths: () => null, points: { show: true, size: has("thin") ? 4 : 7, fill: stroke } });
  return style;
}

// A Group puts its tools at the top of a box, and a plot in each of the box's figures.
class Group {
  constructor(box) {
    this.box = box;
    this.plots = [...box.querySelectorAll("figure")].map((figure) => new Plot(this, figure));
    this.place = element("output", "place");
    box.tabIndex = 0;
    box.addEventListener("keydown", (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move || event.altKey) return;
      event.preventDefault();
      const row = this.stops[nearest(this.stops, this.at ?? this.view[0]) + move] ?? this.at;
      if (row < this.view[0] || row > this.view[1]) this.shift(move / 2, 1);
      this.point(row);
    });
    this.theme = matchMedia("(prefers-color-scheme: dark)");
    this.theme.onchange = () => this.plots.forEach((plot) => plot.u.redraw(false, true));
  }

  destroy() {
    this.theme.onchange = null;
    for (const plot of this.plots) {
      plot.resizing.disconnect();
      plot.u.destroy();
    }
  }

  x = (row) => (row - this.spec.origin) * this.spec.step;
  row = (x) => x / this.spec.step + this.spec.origin;

  // update draws new data. The zoom and the cursor keep their places on the axis.
  update(spec) {
    const moved = spec.origin - (this.spec?.origin ?? spec.origin);
    if (!this.spec) this.addTools(spec.views ?? []);
    this.spec = spec;
    const stops = new Set();
    for (const s of spec.charts.flatMap((chart) => chart.series)) {
      let row = 0;
      s.x = s.x.map((move) => (row += move));
      s.x.forEach((row, i) => s.y[i] !== null && stops.add(row));
    }
    this.stops = Float64Array.from(stops).sort();
    const [first, last] = [this.stops[0] ?? spec.origin, this.stops.at(-1) ?? spec.origin];
    this.whole = first < last ? [first, last] : [first - 1, last + 1];
    this.view ??= this.whole;
    this.plots.forEach((plot, i) => plot.update(spec.charts[i]));
    this.zoom(this.zoomed ? this.view.map((row) => row + moved) : undefined);
    this.point(this.at + moved);
  }

  addTools(views) {
    const button = (text, name, act) => Object.assign(element("button", "", text), { type: "button", title: name, ariaLabel: name, onclick: act });
    this.box.prepend(element("div", "tools",
      button("All", "Show all", () => this.zoom()),
      ...views.map((view) => button(view.name, view.name, () => this.zoom(view.rows))),
      button("+", "Zoom in", () => this.shift(0, 1 / 3)),
      button("−", "Zoom out", () => this.shift(0, 3)),
      button("‹", "Earlier", () => this.shift(-0.5, 1)),
      button("›", "Later", () => this.shift(0.5, 1)),
      this.place));
  }

  // zoom shows a range of rows, or all of them.
  zoom([from, to] = this.whole) {
    const [first, last] = this.whole;
    const span = Math.min(Math.max(to - from, 6), last - first);
    from = Math.max(first, Math.min((from + to - span) / 2, last - span));
    [this.view, this.zoomed] = [[from, from + span], span < last - first];
    for (const plot of this.plots) plot.u.setScale("x", { min: this.x(from), max: this.x(from + span) });
  }

  // shift moves the view by a share of its width, or scales it about the cursor.
  shift(share, scale) {
    const [from, to] = this.view;
    const middle = scale < 1 && this.at >= from && this.at <= to ? this.at : (from + to) / 2 + share * (to - from);
    this.zoom([-1, 1].map((side) => middle + (side * scale * (to - from)) / 2));
  }

  // point puts the cursor on the nearest row that has a value.
  point(row) {
    this.at = Number.isFinite(row) ? this.stops[nearest(this.stops, row)] : undefined;
    this.place.value = this.at === undefined ? "Point to read the values, and drag to zoom." : this.describe();
    this.plots.forEach((plot) => plot.read());
  }

  // show zooms to some rows with a margin, and points at one.
  show(row, [from, to]) {
    const margin = Math.max(20, (to - from) / 2);
    this.zoom([from - margin, to + margin]);
    this.point(row);
  }

  thinned() {
    return this.spec.exact?.every(([from, to]) => this.at < from || this.at > to);
  }

  describe() {
    const { at, spec } = this;
    const parts = [`${spec.charts[0].x}: ${minus(Number(this.x(at).toPrecision(7)))}`];
    const place = spec.places?.find(({ rows }) => at >= rows[0] && at <= rows[1]);
    if (spec.places && at <= spec.places.at(-1).rows[1]) parts.push(`row ${at}`);
    if (place) {
      const { name, rows, step, time } = place;
      parts.push(`${name && name + ", "}step ${step + at - rows[0]}`);
      const when = new Date(1000 * (time[0] + ((time[1] - time[0]) * (at - rows[0])) / (rows[1] - rows[0] || 1)));
      if (time[0]) parts.push(when.toISOString().slice(0, 19).replace("T", " ") + " UTC");
    }
    return parts.join(" · ");
  }
}
