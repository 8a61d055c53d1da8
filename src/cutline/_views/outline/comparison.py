"""The summaries of a comparison and of a verdict."""

from collections.abc import Sequence

from cutline._views.outline import binary, parts, slices
from cutline._views.outline.parts import Point, Section, Table, name
from cutline._views.words import Document, Number, counted, number, total

_CELLS = {"tp": "caught", "fn": "missed", "fp": "false alarms", "tn": "rightly passed"}
_SMALLEST_P = 0.0001


def sections(doc: Document, asked: Sequence[str]) -> list[Section]:
    models = doc["models"]
    reference = next(iter(models.values()))
    shared = {role: used for role, used in reference["columns"].items() if role not in ("score", "pred")}
    return [
        parts.data(reference, shared),
        _cells(models) if reference["task"] == "binary" else [],
        *(_difference(difference, models, asked) for difference in doc["differences"]),
        _slices(models, doc["differences"][0]["headline"]) if reference["slices"] else [],
        _findings(models),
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
        [name(model), binary.rule(doc), *(total(doc["confusion"][cell]) for cell in _CELLS)]
        for model, doc in models.items()
        if doc["confusion"] is not None
    ]
    return [Table(["", "flagging", *_CELLS.values()], rows, "<<>>>>")] if rows else []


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
            signed(parts.value(metric, estimate["value"]), estimate["value"]),
            parts.interval(metric, estimate),
            p_value(estimate["p_value"]),
        ]
        for metric, estimate in estimates.items()
    ]
    header = ["", *map(name, pair), "difference", parts.interval_title(estimates.values()), "p"]
    return [difference["conclusion"], Table(header, rows, "<>>><>"), *parts.notes(estimates)]


def signed(text: str, amount: Number) -> str:
    return f"+{text}" if isinstance(amount, int | float) and amount > 0 else text


def p_value(p: float | None) -> str:
    if p is None:
        return ""
    return f"<{_SMALLEST_P}" if p < _SMALLEST_P else number(p)


def _slices(models: Document, metric: str) -> Section:
    return slices.table({f"{metric} of {name(model)}": (doc, metric) for model, doc in models.items()})


def _findings(models: Document) -> Section:
    """Each finding once, with its models unless all have it."""
    owners: dict[tuple[str, str], list[str]] = {}
    for model, doc in models.items():
        for finding in doc["findings"]:
            owners.setdefault((finding["code"], finding["message"]), []).append(name(model))
    return [
        Point(f"{'' if len(names) == len(models) else ', '.join(names) + ': '}{message} [{code}]")
        for (code, message), names in owners.items()
    ]
