// The policy file for where the slider stands, and the call that gives the same counts.
// The library's JSON comes as text, value by value, since a script's numbers would round integers past 2^53.

const jsonObject = (texts, gap = " ") =>
  `{${gap}${Object.entries(texts).map(([key, text]) => `${JSON.stringify(key)}: ${text}`).join(`,${gap}`)}${gap.slice(0, 1)}}`;
const jsonFile = (texts) => `${jsonObject(texts, "\n  ")}\n`;
const jsonCut = ({ exact }) => (exact?.endsWith("inf") ? `"${exact}"` : (exact ?? "null"));
const withoutInterval = (value) => (Number.isFinite(value) ? { value, low: null, high: null, level: null } : undefined);

/** The report's own policy while it stands, and otherwise one with no request and no guarantee. */
function policyFile(subject) {
  const own = data.labels ?? subject.policy;
  if (own.file && !isMoved(subject)) return jsonFile(own.file);
  const fields = data.labels ? labelFields() : subject.position[1] === null ? thresholdFields(subject) : triageFields(subject);
  return jsonFile({ ...own.fields, ...fields, request: "null", costs: JSON.stringify(costsOf(subject)) });
}

/** The prices that a policy can hold: both mistakes' or none, and of two classes only. */
function costsOf({ position }) {
  const isUsed = ([name, price]) => price !== null && (name !== "review_cost" || position[1] !== null);
  const costs = Object.fromEntries(Object.entries(prices()).filter(isUsed));
  return "fp_cost" in costs && "fn_cost" in costs && !data.labels ? costs : {};
}

/** The cuts, from pairs of a name and a stop. The reference was measured at these very cuts. */
function cutFieldsOf(named) {
  const texts = named.map(([name, stop]) => [name, jsonCut(stop)]);
  return { cuts: jsonObject(Object.fromEntries(texts)), measured_at: `[${texts.map(([, text]) => text).join(", ")}]` };
}

function reference({ policy }, counts, metrics) {
  const own = { counts: JSON.stringify(counts), metrics: JSON.stringify({ ...metrics, ...policy.metrics }) };
  return jsonObject({ ...policy.reference, ...own });
}

function thresholdFields(subject) {
  const stop = subject.stops[subject.position[0]];
  const { tp, fp, fn, tn } = stop;
  return { ...cutFieldsOf([["threshold", stop]]), reference: reference(subject, { tp, fp, fn, tn }, stop.reference) };
}

function triageFields(subject) {
  const [flag, clear] = subject.position.map((index) => subject.stops[index]);
  const { tp, fp, rp, rn, fn, tn } = countsAt(subject, subject.position);
  const counts = { flag_positive: tp, flag_negative: fp, review_positive: rp, review_negative: rn, pass_positive: fn, pass_negative: tn };
  const review_rate = withoutInterval((rp + rn) / (tp + fp + rp + rn + fn + tn));
  const metrics = { recall: clear.reference.recall, precision: flag.reference.precision, review_rate };
  // A clear cut of null would pass no row, so one that reviews none is beyond every score.
  const beyond = subject.lowerIsPositive ? "-inf" : "inf";
  const cuts = cutFieldsOf([["flag", flag], ["clear", { exact: clear.exact ?? beyond }]]);
  return { policy: '"triage"', ...cuts, reference: reference(subject, counts, metrics) };
}

function labelFields() {
  const labels = data.subjects.toSorted((one, other) => one.place - other.place);
  const stops = labels.map(({ stops, position }) => stops[position[0]]);
  const [tp, fp, fn] = ["tp", "fp", "fn"].map((cell) => stops.reduce((sum, stop) => sum + stop[cell], 0));
  const metrics = { recall_micro: withoutInterval(tp / (tp + fn)), precision_micro: withoutInterval(tp / (tp + fp)) };
  const perClass = `[${labels.map((subject) => thresholdFields(subject).reference).join(", ")}]`;
  return {
    ...cutFieldsOf(labels.map(({ label }, at) => [label, stops[at]])),
    reference: jsonObject({ ...data.labels.reference, metrics: JSON.stringify(metrics), per_class: perClass }),
  };
}

function download(subject) {
  const href = URL.createObjectURL(new Blob([policyFile(subject)], { type: "application/json" }));
  element("a", { href, download: "policy.json" }).click();
}

/** A line for each cut: the command that made the report, if one did, and otherwise Python. */
function calls(subject) {
  const stops = subject.position.filter((index) => index !== null).map((index) => subject.stops[index]);
  const words = JSON.parse(document.querySelector("meta[name=command]").content || "[]");
  if (!words.length || !data.hasTwoClasses) {
    const at = (text) => `at(${text.endsWith("inf") ? `float("${text}")` : text})`;
    return stops.map(({ text }) => `${subject.call}.${text === null ? 'choose(minimize="alerts")' : at(text)}`);
  }
  const typed = ["fp_cost", "fn_cost"].filter((name) => typeof typedPrices[name] === "number" && pricing(subject, false));
  const flag = (name) => `--${name.replace("_", "-")}=`;
  const kept = words.filter((word) => !typed.some((name) => word.startsWith(flag(name))));
  const command = [...kept, ...typed.map((name) => flag(name) + typedPrices[name])].join(" ");
  // A policy and a threshold cannot both be given, so the downloaded policy stands for the threshold.
  if (words.some((word) => word.startsWith("--policy="))) return [command];
  const threshold = ({ model }, { text }) => ` --threshold=${model}${text}`;
  const others = data.subjects.filter((each) => each !== subject && each.position[0]);
  const rest = others.map((each) => threshold(each, each.stops[each.position[0]])).join("");
  return stops.filter(({ text }) => text !== null).map((stop) => command + threshold(subject, stop) + rest);
}
