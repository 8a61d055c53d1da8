"""Two classes at one threshold: the rule, its four outcomes and their cost."""

from collections.abc import Iterator

from cutline._analysis.analysis import Analysis
from cutline._policy.choice import Choice
from cutline._views.outline.showing import Showing
from cutline._views.sections import Row, Section, Table
from cutline._views.wording import outcome, sides
from cutline._words import listed, percent, total

_GOALS = {
    ("highest", "threshold"): "the strictest threshold",
    ("highest", "recall"): "the most recall",
    ("highest", "specificity"): "the fewest false alarms",
    ("lowest", "fpr"): "the fewest false alarms",
    ("lowest", "cost"): "the least cost",
    ("lowest", "alerts"): "the fewest alerts",
}


def outcomes(show: Showing) -> Iterator[Section]:
    if not show.binary or not (table := show.binary.confusion):
        return
    counts = vars(table)
    widths = [max(len(total(counts[cell])) for cell in cells) for cells in (("tp", "fp"), ("fn", "tn"))]
    rows = [
        Row(
            show.name(side),
            [
                f"{total(counts[c]):>{width}} {outcome(c, counts[c])}"
                for c, width in zip(cells, widths, strict=True)
            ],
        )
        for side, cells in zip(sides(show.binary), (("tp", "fn"), ("fp", "tn")), strict=True)
    ]
    flagging = Table([], rows, f"Flagging {rule(show, show.binary)}:", "<<<")
    yield Section("outcomes", "", [*chosen_for(show.binary.choice), flagging], "text")


def costs(show: Showing) -> Iterator[Section]:
    if not show.binary or not (known := show.binary.costs):
        return
    outcomes = ("a false alarm", "a miss", "a rightly passed row", "a catch")
    prices = (
        known.fp_cost,
        known.fn_cost,
        *(cost or None for cost in show.binary.context.right_costs or (0, 0)),
    )
    said = [
        f"{outcome} costs " + (f"its {show.name(cost)}" if isinstance(cost, str) else f"{cost:,.15g}")
        for outcome, cost in zip(outcomes, prices, strict=True)
        if cost is not None
    ]
    rows = [
        *([Row("this model", [total(show.binary.value("cost")), ""])] if "cost" in show.metrics else []),
        Row("flagging nothing", [total(known.flag_nothing), total(known.saving_over_nothing)]),
        Row("flagging everything", [total(known.flag_everything), total(known.saving_over_everything)]),
    ]
    table = Table(["", "total cost", "model saves"], rows, f"A{listed(said)[1:]}.")
    yield Section("costs", "", [table], "text")


def rule(show: Showing, analysis: Analysis) -> str:
    """Which rows are flagged."""
    if analysis.threshold is None:
        return "nothing" if analysis.flags_nothing else "as predicted"
    side = "<=" if analysis.problem.view.reverse else ">="
    return f"{_score(show, analysis)} {side} {analysis.threshold_text}"


def _score(show: Showing, analysis: Analysis) -> str:
    """What a threshold applies to, which need not be a column as it was given."""
    scores, column = analysis.context.scores, analysis.context.columns.get("score")
    if scores and scores.type == "confidence":
        # A mirrored analysis keeps the scores of the original positive class.
        return f"P({show.name(analysis.context.names[not analysis.problem.view.swap])})"
    if scores and scores.is_difference:
        by_sign = {sign: name for (_, sign), name in zip(scores.signs, scores.names, strict=False)}
        return f"{show.name(by_sign[1])} - {show.name(by_sign[-1])}" if len(by_sign) == 2 else "score"
    return show.name(column) if isinstance(column, str) else "score"


def chosen_for(choice: Choice | None) -> list[str]:
    """A sentence on the request that a threshold meets, if there was one."""
    if choice is None:
        return []
    limits = {"at least": choice.at_least, "at most": choice.at_most}
    per = {"alerts": f" per {choice.per} on average"} if choice.per else {}
    bounds = listed(
        [
            f"{name} {side} {at:,.15g}{per.get(name, '')}"
            for side in limits
            for name, at in limits[side].items()
        ]
    )
    best, metric = "highest" if choice.maximize else "lowest", choice.maximize or choice.minimize or ""
    goal = _GOALS.get((best, metric), f"the {best} {metric}")
    if choice.confidence is None:
        return [f"Chosen for {goal}" + (f" with {bounds} on these rows." if bounds else " on these rows.")]
    return [
        f"Chosen for {goal} under a guarantee ({choice.method}): with {percent(choice.confidence)} "
        f"confidence, the population has {bounds}. Any one batch may still fall short."
    ]
