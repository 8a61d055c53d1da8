"""The summaries of a comparison and of a verdict."""

from collections.abc import Sequence

from cutline._views.outline import binary, parts, slices
from cutline._views.outline.parts import OUTCOMES, Point, Section, Table, name
from cutline._words import Document, counted, number, total

_SMALLEST_P = 0.0001


def sections(doc: Document, asked: Sequence[str]) -> list[Section]:
    models = doc["models"]
    reference = next(iter(models.values()))
    shared = {role: used for role, used in reference["columns"].items() if role not in ("score", "pred")}
    headlines = [difference["headline"] for difference in doc["differences"]]
    usual = [metric for each in models.values() for metric in parts.shown_metrics(each, asked)]
    metrics = list(dict.fromkeys([*headlines, *usual]))
    return [
        [*parts.data(reference, shared), *parts.direction(doc)],
        [difference["conclusion"] for difference in doc["differences"]],
        _cells(models) if reference["task"] == "binary" else [],
        _scorecard(models, metrics),
        *(_difference(difference, metrics) for difference in doc["differences"]),
        slices.section(doc, [headlines[0], *asked]),
        parts.findings(doc),
    ]


def verdict(doc: Document) -> list[Section]:
    checks = doc["checks"]
    tally = [
        f"{count} {word}"
        for outcome, word in (("fail", "failed"), ("inconclusive", "inconclusive"), ("pass", "passed"))
        if (count := sum(check["verdict"] == outcome for check in checks))
    ]
    headline = f"{doc['verdict'].upper()} ({counted(len(checks), 'check')}: {', '.join(tally)})"
    return [[headline, *(Point(f"{check['verdict']}: {check['message']}") for check in checks)]]


def _cells(models: Document) -> Section:
    rows = [
        [name(model), binary.rule(doc), *(total(doc["confusion"][cell]) for cell in OUTCOMES)]
        for model, doc in models.items()
        if doc["confusion"] is not None
    ]
    return [Table(["", "flagging", *OUTCOMES.values()], rows, "<<>>>>")] if rows else []


def _scorecard(models: Document, metrics: Sequence[str]) -> Section:
    """Each model's own values and intervals, beside the baseline's."""
    reference = next(iter(models.values()))
    columns = [each["metrics"] for each in (*models.values(), reference["baseline"])]
    rows = [
        [metric, *(parts.with_interval(metric, own[metric]) if metric in own else "" for own in columns)]
        for metric in metrics
    ]
    estimates = {metric: own[metric] for metric in metrics for own in columns[-2::-1] if metric in own}
    table = Table(["", *map(name, models), parts.always(reference)], rows, "<" * len(columns) + ">")
    return [table, *map(Point, parts.textbook(estimates))]


def _difference(difference: Document, metrics: Sequence[str]) -> Section:
    held = difference["metrics"]
    estimates = {metric: held[metric] for metric in metrics if metric in held}
    rows = [[metric, *worded_difference(metric, estimate)] for metric, estimate in estimates.items()]
    caption = f"{name(difference['model'])} minus {name(difference['against'])}:"
    header = ["", "difference", parts.interval_title(estimates.values()), "p"]
    return [caption, Table(header, rows, "<><>"), *parts.notes(estimates)] if rows else []


def worded_difference(metric: str, estimate: Document) -> tuple[str, str, str]:
    """The difference with its sign, its interval and its p-value."""
    (text, ends), amount, p = (
        parts.value_and_interval(metric, estimate),
        estimate["value"],
        estimate["p_value"],
    )
    sign = "+" if isinstance(amount, int | float) and amount > 0 else ""
    return sign + text, ends, "" if p is None else f"<{_SMALLEST_P}" if p < _SMALLEST_P else number(p)
