// Finding a subject's stop. The first flags nothing, and each after it flags more.
// A position is [flag, clear]: the stop of the threshold, and under triage the looser one from which rows are reviewed.

const ROUNDING = 1e-12;
const alertsAt = ({ tp, fp }) => tp + fp;
const isSame = (one, other) => one[0] === other[0] && one[1] === other[1];
const asNumber = (text) => Number(text.replace("inf", "Infinity"));

/** The loosest stop that flags no more than this threshold would. */
function stopAtThreshold({ stops, lowerIsPositive }, threshold) {
  const isWithin = ({ exact }) => exact === null || (lowerIsPositive ? -1 : 1) * (asNumber(exact) - threshold) >= 0;
  return stops.findLastIndex(isWithin);
}

/** The stop that catches the most within a budget of alerts, and with the fewest. */
function stopWithinBudget({ stops }, budget) {
  const loosest = stops.findLast((stop) => alertsAt(stop) <= budget * (1 + ROUNDING));
  return stops.findIndex(({ tp }) => tp === loosest.tp);
}

/** The stop that reaches a recall with the fewest false alarms, and then catches the most. */
function stopAtRecall({ stops }, recall) {
  const strictest = stops.find(({ tp, fn }) => tp >= recall * (tp + fn) * (1 - ROUNDING));
  return stops.findLastIndex(({ fp }) => fp === strictest.fp);
}

/** The rule at a stop, such as ≥ 0.5. */
function ruleAt({ stops, lowerIsPositive }, index) {
  return index ? `${lowerIsPositive ? "≤" : "≥"} ${stops[index].text}` : "nothing";
}

function rulesAt(subject, [flag, clear]) {
  return `flagging ${ruleAt(subject, flag)}${clear === null ? "" : `, reviewing ${ruleAt(subject, clear)}`}`;
}

/** The rows of each decision at a position: caught and false alarms when flagged, and so on. */
function countsAt({ stops }, [flag, clear]) {
  const [flagged, passed] = [stops[flag], stops[clear ?? flag]];
  return { tp: flagged.tp, fp: flagged.fp, rp: passed.tp - flagged.tp, rn: passed.fp - flagged.fp, fn: passed.fn, tn: passed.tn };
}

function tally(subject, position) {
  const { tp, fp, rp, rn, fn } = countsAt(subject, position);
  const counted = (count, noun) => `${total(count)} ${noun}${count === 1 ? "" : "s"}`;
  const reviewed = position[1] === null ? "" : `${total(rp + rn)} reviewed, `;
  return `${counted(tp + fp, "alert")}: ${total(tp)} caught, ${counted(fp, "false alarm")}. ${reviewed}${total(fn)} missed.`;
}
