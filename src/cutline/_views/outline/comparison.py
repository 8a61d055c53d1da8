"""The summaries of a comparison and of a verdict."""

from collections.abc import Sequence

from cutline._views.outline import binary, parts, slices
from cutline._views.outline.parts import OUTCOMES, Point, Section, Table, name
from cutline._views.words import Document, counted, number, total

_SMALLEST_P = 0.0001


def sections(doc: Document, asked: Sequence[str]) -> list[Section]:
    models = doc["models"]
    reference = next(iter(models.values()))
    shared = {role: used for role, used in reference["columns"].items() if role not in ("score", "pred")}
    return [
        parts.data(reference, shared),
        [difference["conclusion"] for difference in doc["differences"]],
        _cells(models) if reference["task"] == "binary" else [],
        *(_difference(difference, models, asked) for difference in doc["differences"]),
        slices.section(doc, [doc["differences"][0]["headline"], *asked]),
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


def _difference(difference: Document, models: Document, asked: Sequence[str]) -> Section:
    pair = [difference["against"], difference["model"]]
    wanted = dict.fromkeys([difference["headline"], *parts.shown_metrics(models[pair[0]], asked)])
    estimates = {
        metric: difference["metrics"][metric] for metric in wanted if metric in difference["metrics"]
    }
    rows = [
        [
            metric,
            *(parts.value(metric, models[model]["metrics"][metric]["value"]) for model in pair),
            *worded_difference(metric, estimate),
        ]
        for metric, estimate in estimates.items()
    ]
    header = ["", *map(name, pair), "difference", parts.interval_title(estimates.values()), "p"]
    return [Table(header, rows, "<>>><>"), *parts.notes(estimates)] if rows else []


def worded_difference(metric: str, estimate: Document) -> tuple[str, str, str]:
    """The difference with its sign, its interval and its p-value."""
    (text, ends), amount, p = (
        parts.value_and_interval(metric, estimate),
        estimate["value"],
        estimate["p_value"],
    )
    sign = "+" if isinstance(amount, int | float) and amount > 0 else ""
    return sign + text, ends, "" if p is None else f"<{_SMALLEST_P}" if p < _SMALLEST_P else number(p)
