"""Stage two: from the summary of all rows, settle the classes, the slices and the types of the scores."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cutline._errors import InputError
from cutline._findings import Finding
from cutline._sources.checking.encode import Plan, cluster_ids
from cutline._sources.checking.labels import Labels, identify
from cutline._sources.checking.summary import Span, Summary
from cutline._sources.checking.task import Classes, multilabel, single_label
from cutline._sources.columns.forms import check_distinct, code_type, inexact
from cutline._sources.columns.roles import ROLES, Field
from cutline._sources.fields import EXACT, MOST, counted, shown
from cutline._sources.layout import Layout
from cutline._sources.request import Dataset, Model, Scores
from cutline._sources.spelling import Label, order, types, written
from cutline._tally.batch import Array, prediction_column, score_column
from cutline._tally.block import distinct
from cutline._tally.rows import Rows


def check_limits(summary: Summary, layout: Layout, slack: int = 100) -> None:
    """Refuse as soon as the rows so far hold too many classes or slices."""
    for key, labels in summary.labels.items():
        if len(labels) > MOST:
            check_distinct(list(labels), layout.fields[key], slack)
    if len(summary.slices) > MOST:
        names = tuple(
            name for field in layout.fields.values() if field.kind == "slice" for name in field.names
        )
        check_distinct([", ".join(map(str, value)) for value in summary.slices], Field("by", names), 0)


def make_plan(summary: Summary, layout: Layout, rows: Callable[[Plan], Rows]) -> Dataset:
    """The dataset of the summarised rows. `rows` is handed the plan, and encodes the chunks by it."""
    findings = _check_rows(summary, layout)
    check_limits(summary, layout, slack=0)
    labels, classes = _classes(summary, layout)
    binary, costs = classes.task == "binary", layout.constants
    if costs and not binary:
        message = f"{ROLES['fp_cost']} and {ROLES['fn_cost']} need two classes"
        raise InputError("unsupported", f"{message}, and this task is {classes.task}.")
    index = {label: code for code, label in enumerate(classes.labels)}
    weights = summary.spans.get("weight")
    exponent = _weight_exponent(weights, labels, layout.fields["weight"]) if weights else 0
    slices, slice_codes = _slices(summary.slices, bool(layout.files))
    fields = layout.fields.items()
    plan = Plan(
        codes={key: {each: index[label] for each, label in own.items()} for key, own in labels.of.items()},
        code_type=np.dtype(bool) if binary else code_type(len(index)),
        scores={key: _scores(summary.spans[key], field) for key, field in fields if field.kind == "score"},
        positive_column=classes.positive_column if binary else None,
        weight_exponent=exponent,
        constants=costs,
        slices=slice_codes,
        clusters=_clusters(summary.clusters, bool(layout.files)) if summary.clusters else None,
    )
    return Dataset(
        task=classes.task,
        rows=rows(plan),
        classes=classes.labels,
        models=tuple(_model(index, layout, plan) for index in range(len(layout.models))),
        by=layout.by,
        slices=slices,
        weight_unit=math.ldexp(1, exponent) if weights else None,
        clustered="cluster" in layout.fields,
        costs=(costs["fp_cost"], costs["fn_cost"]) if costs else None,
        dropped_rows=summary.incomplete,
        columns={key: layout.names[key] for key in ROLES if ROLES[key].listed and key in layout.names},
        findings=(*findings, *labels.findings),
    )


def _model(index: int, layout: Layout, plan: Plan) -> Model:
    keys = {"score": score_column(index), "pred": prediction_column(index)}
    columns = {role: layout.names[key] for role, key in keys.items() if key in layout.names}
    return Model(layout.models[index], plan.scores.get(keys["score"]), keys["pred"] in layout.fields, columns)


def _check_rows(summary: Summary, layout: Layout) -> list[Finding]:
    """Refuse missing values, or report them if they were to be dropped. Refuse to go on with no rows."""
    missing = "; ".join(
        f"{counted(seen.rows, 'missing ' + field.role.noun)} in {field}, first at {seen.first}"
        for field, seen in summary.missing.items()
    )
    if summary.missing and not layout.drop_missing:
        field, seen = next(iter(summary.missing.items()))
        advice = " If text such as NA is a class, list it in classes (--classes)." * (field.kind == "label")
        message = (
            f"Found {missing}. To leave out the {counted(summary.incomplete, 'row')}, pass drop_missing=True "
            f"(--drop-missing).{advice}"
        )
        raise field.refusal("missing-values", message, seen.first, count=summary.incomplete)
    if not summary.rows:
        weighted = {"weight", "frequency"} & set(summary.widths)
        cause = f": found {missing}" if missing else " with a weight above 0" if weighted else ""
        origin = f" in {layout.files[0]}" if len(layout.files) == 1 else ""
        raise InputError("no-rows", f"There are no rows to evaluate{origin}{cause}.")
    if summary.occurrences > EXACT:
        raise InputError(
            "bad-frequency",
            f"frequency (--frequency) adds up to {summary.occurrences:,}, past the limit of 2^53.",
        )
    if not summary.incomplete:
        return []
    total = counted(summary.rows + summary.incomplete, "row")
    message = (
        f"Dropped {summary.incomplete:,} of {total} for missing values. "
        "If those differ from the rest, the results are biased."
    )
    return [Finding("dropped-rows", message)]


def _classes(summary: Summary, layout: Layout) -> tuple[Labels, Classes]:
    widths = {}
    for key, found in summary.widths.items():
        field = layout.fields[key]
        if len(found) > 1:
            raise field.refusal("bad-shape", f"{field} holds lists of unequal lengths.")
        if field.per_class:
            widths[field] = min(found)
    truth = layout.fields["truth"]
    if widths[truth] > 1:
        return Labels(), multilabel(layout, widths)
    labels = identify(summary.labels, layout)
    check_distinct(list(labels.seen), truth, slack=0)
    return labels, single_label(layout, widths, labels)


def _scores(span: Span, field: Field) -> Scores:
    """The narrowest type that holds every score exactly."""
    if any(isinstance(end, int) and abs(end) > EXACT for end in (span.low, span.high)):
        whole = np.iinfo(np.int64) if span.high < 2**63 else np.iinfo(np.uint64)
        if span.low < whole.min or span.high > whole.max:
            raise inexact(field)
        return Scores(whole.dtype, span.low, span.high, field.names)
    mixed = len(span.dtypes) > 1 and any(found.kind in "iu" for found in span.dtypes)
    if mixed and max(-span.low, span.high) > EXACT:
        raise inexact(field)
    narrow = all(found.kind == "f" and found.itemsize <= 4 for found in span.dtypes)
    return Scores(np.dtype("f4" if narrow else "f8"), float(span.low), float(span.high), field.names)


def _weight_exponent(span: Span, labels: Labels, field: Field) -> int:
    """The power of two that brings the largest weight near 1."""
    exponent = math.frexp(span.high)[1] - 1
    for label, seen in labels.seen.items():
        if labels.home[label].key == "truth" and math.frexp(seen.weight)[1] < exponent - 450:
            raise field.refusal(
                "bad-weight",
                f"{field} reaches {span.high:.3g}, but only {seen.weight:.3g} in the class {shown(label)}. "
                "That is too far apart for float64: rescale that class.",
            )
    return exponent


def _slices(
    found: set[tuple[Label | None, ...]], from_file: bool
) -> tuple[tuple[tuple[Label | None, ...], ...], dict[tuple[Label | None, ...], int]]:
    """The slices in order, and the code of each as it is spelled."""
    values = {spelling: spelling for spelling in found}
    if from_file:
        tables: list[Mapping[Any, Label]] = []
        for column in zip(*found, strict=True):
            table = types(set(column) - {None})
            as_text = any(isinstance(value, str) for value in table.values())
            tables.append({cell: written(cell) for cell in table} if as_text else table)
        values = {
            spelling: tuple(table.get(cell) for table, cell in zip(tables, spelling, strict=True))
            for spelling in found
        }
    slices = tuple(sorted(set(values.values()), key=lambda value: tuple(map(order, value))))
    codes = {value: code for code, value in enumerate(slices)}
    return slices, {spelling: codes[value] for spelling, value in values.items()}


def _clusters(chunks: list[Array], from_file: bool) -> Array:
    """Every id, sorted. Ids that a file spells as plain integers sort as integers do."""
    whole = all(ids.dtype.kind != "O" for ids in chunks)
    if whole or from_file:
        try:
            numbers = [ids.astype(np.int64) for ids in chunks]
        except (ValueError, OverflowError):
            pass
        else:
            if whole or all(
                (cluster_ids(new, old.dtype) == old).all() for new, old in zip(numbers, chunks, strict=True)
            ):
                return distinct(np.concatenate(numbers))
    return np.array(
        sorted({cell for ids in chunks for cell in cluster_ids(ids, np.dtype(object))}), dtype=object
    )
