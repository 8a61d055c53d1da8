// One chart. plotly draws the curves, which seldom change. The marks that follow the slider are plain
// elements laid over it, so that a move redraws no curve. Users' text never reaches plotly, which reads markup.

const MARGIN = { l: 50, r: 8, t: 10, b: 42 };
const PADDING = 0.03;
const COLOURS = 5;
const PRINTED = { width: 300, height: 210 };

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const percent = (share) => `${100 * share}%`;

class Chart {
  /** `pick(series, point)` hears clicks, and `describe(series, point)` words the label under the pointer. */
  constructor(figure, pick, describe) {
    Object.assign(this, { figure, pick, describe });
    for (const part of ["frame", "plot", "marks", "legend"]) this[part] = figure.querySelector(`.${part}`);
    this.marks.style.inset = `${MARGIN.t}px ${MARGIN.r}px ${MARGIN.b}px ${MARGIN.l}px`;
    new ResizeObserver(() => this.width !== this.frame.clientWidth && this.draw()).observe(this.frame);
  }

  /** Show a chart from the page's data, with the series of colour `emphasis` drawn bolder. */
  show(chart, emphasis) {
    Object.assign(this, { chart, emphasis });
    this.figure.classList.toggle("waiting", !chart);
    const labelled = (chart?.series ?? []).filter((series) => series.label);
    this.legend.replaceChildren(
      ...labelled.map((series) => {
        const item = element("li", { textContent: series.label });
        item.style.setProperty("--hue", `var(${hue(series)})`);
        item.style.setProperty("--dash", series.shape === "reference" ? "dotted" : dashed(series) ? "dashed" : "solid");
        return item;
      }),
    );
    this.draw();
  }

  draw(isPrinting = false) {
    const size = isPrinting ? PRINTED : { width: this.frame.clientWidth, height: this.frame.clientHeight };
    this.width = size.width;
    if (!this.chart || !size.width) return;
    const styles = getComputedStyle(document.body);
    const paint = (name) => styles.getPropertyValue(name);
    const layout = {
      ...size,
      margin: { ...MARGIN, autoexpand: false },
      xaxis: axisLayout(this.chart.x, paint),
      yaxis: axisLayout(this.chart.y, paint),
      font: { family: styles.fontFamily, size: 11, color: paint("--muted") },
      hoverlabel: { bgcolor: paint("--card"), bordercolor: paint("--faint"), font: { color: paint("--ink") } },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      showlegend: false,
      dragmode: false,
      hoverdistance: -1,
    };
    const traces = this.chart.series.map((series) => this.trace(series, paint));
    const isNew = !this.plot.data;
    Plotly.react(this.plot, traces, layout, { displayModeBar: false, doubleClick: false });
    if (isNew) {
      this.plot.on("plotly_click", ({ points: [{ curveNumber, pointIndex, x }] }) =>
        this.pick(this.chart.series[curveNumber], { index: pointIndex, x }),
      );
    }
  }

  trace(series, paint) {
    const color = paint(hue(series));
    const isReference = series.shape === "reference";
    const isBins = series.shape === "bins";
    const x = isBins ? series.x.flatMap((edge) => [edge, edge]) : series.x;
    const y = isBins ? [0, ...series.y.flatMap((share) => [share, share]), 0] : series.y;
    const text = isReference ? [] : x.map((at, index) => this.describe(series, { index, x: at, y: y[index] }));
    const width = isReference ? 1.2 : series.colour === (this.emphasis ?? series.colour) ? 2.2 : 1.2;
    const dash = isReference ? "dot" : dashed(series) ? "5px,3px" : "solid";
    const [low, high] = series.interval ?? [];
    return {
      x,
      y,
      text,
      hoverinfo: isReference ? "skip" : "text",
      mode: series.shape === "points" ? "lines+markers" : "lines",
      line: { color, width: isBins ? 1.5 : width, dash, shape: { steps: "vh", holds: "hv" }[series.shape] ?? "linear" },
      ...(isBins && { fill: "tozeroy", fillcolor: `${color}30` }),
      ...(low && {
        error_y: {
          array: y.map((value, at) => (high[at] ?? value) - value),
          arrayminus: y.map((value, at) => value - (low[at] ?? value)),
          color: `${color}60`,
          thickness: 1.5,
          width: 0,
        },
      }),
    };
  }

  /** Put a dot on one point of a series. */
  dot(series, index) {
    const [x, y] = [series.x[index], series.y[index]];
    if (x === null || y === null) return this.marks.replaceChildren();
    const dot = element("div", { className: "dot" });
    dot.style.setProperty("--hue", `var(${hue(series)})`);
    Object.assign(dot.style, { left: percent(along(this.chart.x, x)), bottom: percent(along(this.chart.y, y)) });
    this.marks.replaceChildren(dot);
  }

  /** Draw the threshold across a chart of scores, and shade the side that is flagged. */
  rule(x, lowerIsPositive) {
    const at = along(this.chart.x, x);
    const [rule, flagged] = ["rule", "flagged"].map((className) => element("div", { className }));
    rule.style.left = percent(at);
    flagged.style.left = lowerIsPositive ? 0 : percent(at);
    flagged.style.right = lowerIsPositive ? percent(1 - at) : 0;
    this.marks.replaceChildren(flagged, rule);
  }
}

function hue(series) {
  return series.shape === "reference" ? "--faint" : `--colour-${series.colour % COLOURS}`;
}

function dashed(series) {
  return series.dashed || series.colour >= COLOURS;
}

function padded({ range: [low, high] }) {
  return [low - PADDING * (high - low), high + PADDING * (high - low)];
}

function along(axis, value) {
  const [low, high] = padded(axis);
  return Math.min(Math.max((value - low) / (high - low), 0), 1);
}

function axisLayout(axis, paint) {
  return {
    title: { text: axis.label, standoff: 6, font: { size: 12 } },
    type: "linear",
    range: padded(axis),
    fixedrange: true,
    zeroline: false,
    gridcolor: paint("--line"),
    tickangle: 0,
    ...(axis.ticks && { tickvals: axis.ticks.at, ticktext: axis.ticks.text }),
  };
}
