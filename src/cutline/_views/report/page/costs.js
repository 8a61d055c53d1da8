// The only sum that the page works out: the reader's prices times the library's counts.

/** The total cost at each stop, or null while a price is missing. A blank field keeps the evaluation's own cost. */
function totalCosts(subject, fields) {
  const [alarms, misses] = Object.entries(fields).map(([cell, field]) => {
    const { counts, costs } = subject.mistakes[cell];
    if (!field.validity.valid) return null;
    return field.value === "" ? costs : counts.map((count) => count * field.valueAsNumber);
  });
  const totals = alarms && misses && alarms.map((cost, stop) => cost + misses[stop] + (subject.rightCosts?.[stop] ?? 0));
  return totals?.every(Number.isFinite) ? totals : null;
}

/** The cost chart. It shares its steps with the chart of metrics, which adds a point at either end. */
function costChart(subject, totals) {
  const { x, series: [steps] } = subject.charts.threshold;
  // Flagging everything can cost a thousand times the least, which would flatten the part that matters.
  const highest = Math.max(...totals);
  const ceiling = Math.min(2 * Math.min(totals[0], totals.at(-1)), highest) || highest || 1;
  return {
    x,
    y: { label: "Total cost", range: [0, ceiling], ticks: [] },
    series: [{ ...steps, label: "", metric: "typed", y: [totals[0], ...totals, totals.at(-1)] }],
  };
}

function money(amount) {
  const digits = amount < 0.1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: amount < 1000 ? 2 : 0 };
  return amount.toLocaleString("en-US", digits);
}
