// The slider. Every count, metric and interval that it shows was computed and worded by the library.

const byId = (id) => document.getElementById(id);
const slider = byId("slider");
const prices = { fp: byId("fp-cost"), fn: byId("fn-cost") };
const metricNames = Object.keys(data.metrics);
const INFINITIES = { inf: 'float("inf")', "-inf": 'float("-inf")' };

let subject; // the model or class on the slider
let current; // the index of its stop, the strictest being 0
let totals; // the cost at each stop

const charts = Object.fromEntries(
  [...document.querySelectorAll("figure[data-kind]")].map((figure) => {
    const { kind } = figure.dataset;
    const pick = (series, point) => {
      const found = stopAt(kind, series, point);
      if (found && found.owner !== subject) choose(found.owner);
      if (found) move(found.index);
    };
    return [kind, new Chart(figure, pick, (series, point) => describe(kind, series, point))];
  }),
);

/** The stop that a point of a chart stands for, if any. */
function stopAt(kind, series, point) {
  if (series.shape === "points") return null;
  if (kind in data.curves) {
    const isOwner = (each) => each.group === subject.group && each.colour === series.colour;
    return { owner: data.subjects.find(isOwner), index: point.index };
  }
  if (kind !== "scores") {
    return { owner: subject, index: Math.min(Math.max(point.index - 1, 0), subject.stops.length - 1) };
  }
  // The loosest stop whose threshold is on the flagged side of the point.
  const isFlagged = (stop) => (subject.lowerIsPositive ? stop.x <= point.x : stop.x >= point.x);
  return { owner: subject, index: Math.max(subject.stops.findLastIndex(isFlagged), 0) };
}

function describe(kind, series, point) {
  const found = stopAt(kind, series, point);
  if (!found) return `${point.x?.toFixed(3)}, ${point.y?.toFixed(3)}`;
  const stop = found.owner.stops[found.index];
  const lines = [`<b>${stop.text === null ? "Flag nothing" : `Threshold ${stop.text}`}</b>`, tally(stop)];
  if (series.metric === "typed") lines.push(`cost ${money(totals[found.index])}`);
  else if (series.metric) lines.push(`${series.metric} ${stop.metrics[metricNames.indexOf(series.metric)][0]}`);
  return lines.join("<br>");
}

function tally({ counts: [tp, fn, fp] }) {
  return `${tp} caught, ${fn} missed, ${fp} false alarm${fp === "1" ? "" : "s"}`;
}

// Scores rise to the right on the slider as on the charts, whichever end is strict. This is its own inverse.
function position(index) {
  return subject.lowerIsPositive ? index : subject.stops.length - 1 - index;
}

function choose(chosen) {
  subject = chosen;
  byId("subject").selectedIndex = data.subjects.indexOf(subject);
  slider.max = subject.stops.length - 1;
  slider.classList.toggle("lower", subject.lowerIsPositive);
  for (const side of ["positive", "negative"]) byId(side).textContent = subject[side];
  const [left, , right] = document.querySelector(".ends").children;
  const ends = ["Flag everything", "Flag nothing"];
  [left.textContent, right.textContent] = subject.lowerIsPositive ? ends.reverse() : ends;
  byId("presets").replaceChildren(
    ...subject.presets.map(([name, index]) =>
      element("button", { type: "button", textContent: name, value: index, onclick: () => move(index) }),
    ),
  );
  for (const [kind, each] of Object.entries(data.curves)) charts[kind].show(each[subject.group], subject.colour);
  for (const [kind, chart] of Object.entries(subject.charts)) charts[kind].show(chart);
  current = subject.presets[0][1];
  reprice();
}

function reprice() {
  totals = totalCosts(subject, prices);
  charts.cost.show(totals && costChart(subject, totals));
  byId("to-cheapest").hidden = !totals;
  move(current);
}

/** Among equally cheap stops the strictest, unless a looser one catches more for no further false alarm. */
function cheapest() {
  const { counts: alarms } = subject.mistakes.fp;
  const first = totals.indexOf(Math.min(...totals));
  return totals.findLastIndex((total, at) => total === totals[first] && alarms[at] === alarms[first]);
}

function move(index) {
  current = index;
  const stop = subject.stops[index];
  const rule = stop.text === null ? "flag nothing" : `${subject.lowerIsPositive ? "≤" : "≥"} ${stop.text}`;
  slider.value = position(index);
  slider.style.setProperty("--at", slider.value / slider.max);
  slider.setAttribute("aria-valuetext", `${stop.text ?? rule}: ${tally(stop)}`);
  byId("threshold").textContent = rule;
  byId("tally").textContent = tally(stop);
  for (const button of byId("presets").children) button.ariaPressed = Number(button.value) === index;
  ["tp", "fn", "fp", "tn"].forEach((cell, at) => {
    byId(cell).textContent = stop.counts[at];
    byId(cell).parentElement.style.setProperty("--share", stop.shares[at]);
  });
  byId("fp").nextElementSibling.textContent = stop.counts[2] === "1" ? "false alarm" : "false alarms";
  showMetrics(stop);
  showMarks(stop);
  showCosts();
  showCalls(stop);
}

function showMetrics(stop) {
  [...byId("metrics").rows].forEach((row, at) => {
    const words = stop.metrics[at];
    const { low } = data.metrics[row.dataset.metric];
    const bar = row.querySelector(".bar");
    const hasInterval = words.length === 3;
    row.querySelector(".value").textContent = words[0];
    row.querySelector("small").textContent = hasInterval ? `${words[1]} to ${words[2]}` : "";
    row.title = hasInterval ? "" : words[1];
    bar.hidden = low === null || !hasInterval;
    ["--value", "--low", "--high"].forEach((end, place) => bar.style.setProperty(end, (words[place] - low) / (1 - low)));
  });
}

function showMarks(stop) {
  for (const [kind, chart] of Object.entries(charts)) {
    if (!chart.chart || ["calibration", "decision"].includes(kind)) continue;
    if (kind in data.curves) chart.dots(chart.chart.series.find((each) => each.colour === subject.colour), [current]);
    else chart.rules([stop.x], subject.lowerIsPositive ? "left" : "right");
  }
}

function showCosts() {
  if (!totals) {
    byId("cheapest").textContent = "Type both, as numbers from 0 up, to find the cheapest threshold.";
    return;
  }
  const best = cheapest();
  const { text } = subject.stops[best];
  const where = text === null ? "to flag nothing" : `a threshold of ${text}`;
  byId("cheapest").textContent =
    `The cheapest of the slider's stops is ${where}, at ${money(totals[best])}. ` +
    (totals[current] === totals[best] ? "" : `The current one costs ${money(totals[current])}.`);
}

function showCalls({ text }) {
  const [call, command] =
    text === null
      ? ['choose(minimize="alerts")', "cutline choose … --minimize alerts"]
      : [`at(${INFINITIES[text] ?? text})`, `cutline evaluate … --threshold=${text}`];
  byId("call").textContent = `${subject.call}.${call}`;
  byId("command")?.replaceChildren(command);
}

slider.addEventListener("input", () => move(position(slider.valueAsNumber)));
byId("subject").addEventListener("change", ({ target }) => choose(data.subjects[target.selectedIndex]));
byId("to-cheapest").addEventListener("click", () => move(cheapest()));
for (const [cell, field] of Object.entries(prices)) {
  const { price, column, costs } = data.subjects[0].mistakes[cell];
  field.value = price ?? "";
  field.placeholder = price ?? (column ? `its ${column}` : costs ? "its own cost" : "");
  field.addEventListener("input", reprice);
}
choose(data.subjects[0]);
