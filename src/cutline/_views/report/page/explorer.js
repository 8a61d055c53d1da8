// The controls: sliders, fields, presets and clicks on charts all move one position, and `show` draws it.

const [FLAG, CLEAR] = [0, 1];
const sliders = [byId("slider"), byId("review-slider")];
const cutFields = [byId("threshold"), byId("review-threshold")];

let state; // the `subject` on the slider, and the `budget` of alerts that compared models share
let costAt; // the cost at a position, or null
let best; // the cheapest position

const charts = Object.fromEntries(
  [...document.querySelectorAll("figure[data-kind]")].map((figure) => {
    const { kind } = figure.dataset;
    const pick = (series, point) => {
      const found = stopAt(kind, series, point);
      if (!found) return;
      if (found.owner !== state.subject) choose(found.owner);
      const [flag, clear] = found.owner.position;
      moveCut(clear !== null && found.index > (flag + clear) / 2 ? CLEAR : FLAG, found.index);
    };
    return [kind, new Chart(figure, pick, (series, point) => describe(kind, series, point))];
  }),
);

/** The stop that a point of a chart stands for, if any. */
function stopAt(kind, series, point) {
  const { subject } = state;
  if (series.shape === "points") return null;
  if (kind in data.curves) {
    if (!series.metric) return null;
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
  if (!found) return hint(series, point);
  const there = { ...found.owner, position: [found.index, null] };
  const value = series.metric === "cost" ? total(point.y) : wordsFor(there, series.metric)?.[0];
  const lines = [`<b>Flag ${ruleAt(there, found.index)}</b>`, tally(there, there.position), value && `${series.metric} ${value}`];
  return lines.filter(Boolean).join("<br>");
}

// Scores rise to the right on the slider as on the charts, whichever end is strict. This is its own inverse.
function onTrack(index) {
  return state.subject.lowerIsPositive ? index : state.subject.stops.length - 1 - index;
}

function choose(subject) {
  state.subject = subject;
  byId("subject").selectedIndex = data.subjects.indexOf(subject);
  byId("explorer").classList.toggle("lower", subject.lowerIsPositive);
  for (const slider of sliders) slider.max = subject.stops.length - 1;
  for (const side of ["positive", "negative"]) byId(side).replaceChildren(...breakable(subject[side]));
  for (const [kind, each] of Object.entries(data.curves)) charts[kind].show(each[subject.group], subject.colour);
  for (const [kind, chart] of Object.entries(subject.charts)) charts[kind].show(chart);
  reprice();
}

/** Work out the costs and the presets again, after a change of subject, prices or triage. */
function reprice() {
  const { subject } = state;
  const isTriage = subject.position[CLEAR] !== null;
  costAt = pricing(subject, isTriage);
  best = costAt && cheapest(subject, costAt, isTriage);
  charts.cost.show(costAt && costChart(subject, costAt));
  const presets = [...subject.presets, ...(best ? [["Least cost", best]] : [])];
  byId("presets").replaceChildren(
    ...presets.map(([name, position], at) =>
      element("button", { type: "button", textContent: name, position, onclick: () => (at ? move(position) : reset()) }),
    ),
  );
  show();
}

function reset() {
  for (const each of data.isComparison ? data.subjects : [state.subject]) each.position = each.start;
  state.budget = null;
  reprice();
}

/** Move one cut, which pushes the other ahead of it. */
function moveCut(cut, index, budget) {
  const [flag, clear] = state.subject.position;
  move(cut === CLEAR ? [Math.min(flag, index), index] : [index, clear === null ? null : Math.max(clear, index)], budget);
}

function move(position, budget = alertsAt(state.subject.stops[position[FLAG]])) {
  const changesKind = (position[CLEAR] === null) !== (state.subject.position[CLEAR] === null);
  if (data.isComparison) {
    state.budget = budget;
    for (const each of data.subjects) each.position = [stopWithinBudget(each, budget), null];
  }
  state.subject.position = position;
  changesKind ? reprice() : show();
}

function show() {
  const { subject } = state;
  const cuts = subject.position.filter((index) => index !== null);
  byId("explorer").classList.toggle("triage", cuts.length > 1);
  byId("review").checked = cuts.length > 1;
  [cuts[0], cuts.at(-1)].forEach((index, cut) => {
    sliders[cut].value = onTrack(index);
    sliders[cut].setAttribute("aria-valuetext", `${ruleAt(subject, index)}. ${tally(subject, subject.position)}`);
    byId("track").style.setProperty(["--flag", "--clear"][cut], index / (subject.stops.length - 1));
    cutFields[cut].value = subject.stops[index].text ?? "";
  });
  byId("alerts").value = total(alertsAt(subject.stops[cuts[0]])).replaceAll(",", "");
  byId("recall").value = wordsFor(subject, "recall")[0];
  for (const field of document.querySelectorAll(".controls [aria-invalid]")) field.ariaInvalid = null;
  byId("note").textContent = "";
  byId("tally").textContent = tally(subject, subject.position);
  for (const button of byId("presets").children) button.ariaPressed = isSame(button.position, subject.position);
  for (const [kind, chart] of Object.entries(charts)) {
    const throughStops = chart.chart?.series.find((each) => each.metric && each.colour === subject.colour);
    if (kind in data.curves) throughStops && chart.dots(throughStops, cuts);
    else if (chart.chart) chart.rules(cuts.map((index) => subject.stops[index].x), subject.lowerIsPositive ? "left" : "right");
  }
  showCounts(subject);
  showMetrics(subject, costAt);
  showCosts(subject, costAt, best);
  showStanding(subject);
  if (data.isComparison) showModels(subject, state.budget);
  saveAddress(state);
}

function typeThreshold(cut, text) {
  const { subject } = state;
  const known = subject.stops.findIndex((stop) => stop.text === text.trim());
  const value = known < 0 && readNumber(text).value;
  moveCut(cut, known < 0 ? stopAtThreshold(subject, value) : known);
  const found = subject.stops[subject.position[cut]].text;
  if (known >= 0 || (found !== null && asNumber(found) === value)) return "";
  return found === null ? `No score reaches ${value}.` : `${value} snapped to ${found}, the nearest stop that flags no more.`;
}

function typeAlerts(text) {
  const budget = readAmount(text, alertsAt(state.subject.stops.at(-1)));
  moveCut(FLAG, stopWithinBudget(state.subject, budget), budget);
  return `This stop catches the most within ${total(budget)} alerts.`;
}

function typeRecall(text) {
  const amount = readAmount(text, 1);
  const recall = amount > 1 && !text.includes("%") ? amount / 100 : amount;
  if (recall > 1) throw new Refusal(`A recall runs from 0 to 1, or to 100%, and cannot be “${text}”.`);
  moveCut(state.subject.position[CLEAR] === null ? FLAG : CLEAR, stopAtRecall(state.subject, recall));
  return `This stop reaches a recall of ${Number((100 * recall).toPrecision(12))}% on these rows with the fewest false alarms.`;
}

function typePrice(field) {
  submit(field, (text) => {
    typedPrices[field.name] = null;
    if (text.trim()) typedPrices[field.name] = readAmount(text);
    else delete typedPrices[field.name];
  });
  reprice();
}

function restore() {
  state = loadAddress();
  choose(state.subject);
}

const typing = { threshold: (text) => typeThreshold(FLAG, text), "review-threshold": (text) => typeThreshold(CLEAR, text), alerts: typeAlerts, recall: typeRecall };
for (const [id, use] of Object.entries(typing)) {
  byId(id).addEventListener("change", ({ target }) => (target.value.trim() ? submit(target, use) : show()));
  byId(id).addEventListener("focus", ({ target }) => target.select());
}
sliders.forEach((slider, cut) => slider.addEventListener("input", () => moveCut(cut, onTrack(slider.valueAsNumber))));
for (const field of document.querySelectorAll("#prices input")) {
  const own = data.prices[field.name];
  field.placeholder = typeof own === "string" ? `its ${own}` : (own ?? "");
  field.addEventListener("input", () => typePrice(field));
}
byId("review").addEventListener("change", ({ target }) => {
  const { stops, position: [flag] } = state.subject;
  move([flag, target.checked ? Math.min(flag + Math.ceil(stops.length / 10), stops.length - 1) : null]);
});
byId("subject").addEventListener("change", ({ target }) => choose(data.subjects[target.selectedIndex]));
byId("download").addEventListener("click", () => download(state.subject));
addEventListener("hashchange", restore);
restore();
