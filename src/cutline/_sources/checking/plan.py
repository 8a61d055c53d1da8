"""The one decision that is made from the census of all rows."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cutline._errors import InputError
from cutline._findings import Finding
from cutline._sources.checking.encode import Rules, cluster_ids
from cutline._sources.checking.labels import Labels, identify
from cutline._sources.checking.summary import Census, Span
from cutline._sources.checking.task import Classes, multilabel, single_label
from cutline._sources.columns.forms import code_type, inexact, limit
from cutline._sources.fields import EXACT, MOST, ROLES, Field, Layout, counted, shown
from cutline._sources.options import Options
from cutline._sources.request import Dataset, Label, Model, Scores
from cutline._sources.spelling import order, types, written
from cutline._tally.batch import Array


def check_limits(census: Census, layout: Layout, slack: int = 100) -> None:
    """Refuse as soon as the rows so far hold too many classes or slices."""
    for key, labels in census.labels.items():
        if len(labels) > MOST:
            limit(list(labels), layout.fields[key], slack)
    if len(census.slices) > MOST:
        names = tuple(name for field in layout.fields.values() if field.role == "by" for name in field.names)
        limit([", ".join(map(str, value)) for value in census.slices], Field("by", names), 0)


def decide(census: Census, layout: Layout, options: Options) -> tuple[Rules, Callable[..., Dataset]]:
    """How to finish each chunk, and the dataset but for its `rows` and `paths`."""
    findings = _check_rows(census, options)
    check_limits(census, layout, slack=0)
    labels, classes = _classes(census, layout, options)
    binary = classes.task == "binary"
    if options.costs and not binary:
        raise InputError(
            "unsupported",
            f"fp_cost (--fp-cost) and fn_cost (--fn-cost) need two classes, and this task is {classes.task}.",
        )
    index = {label: code for code, label in enumerate(classes.labels)}
    exponent = (
        _weight_exponent(census.spans["weight"], labels, layout.fields["weight"])
        if "weight" in census.spans
        else None
    )
    slices, slice_codes = _slices(census.slices, layout.from_file)
    scores = {
        key: _scores(span, layout.fields[key])
        for key, span in census.spans.items()
        if key.startswith("score")
    }
    costs = [None if isinstance(cost, str) else cost for cost in options.costs or ()]
    rules = Rules(
        codes={
            key: {spelling: index[label] for spelling, label in column.items()}
            for key, column in labels.of.items()
        },
        code_type=np.dtype(bool) if binary else code_type(len(index)),
        score_types={key: found.dtype for key, found in scores.items()},
        positive_column=classes.positive_column if binary else None,
        weight_exponent=exponent or 0,
        costs=(costs[0], costs[1]) if None in costs else None,
        slices=slice_codes,
        clusters=_clusters(census.clusters, layout.from_file) if census.clusters else None,
    )
    models = tuple(
        Model(
            name,
            scores.get(f"score{i}"),
            f"pred{i}" in layout.fields,
            options.names_of(score=f"score{i}", pred=f"pred{i}"),
        )
        for i, name in enumerate(options.models)
    )
    return rules, partial(
        Dataset,
        task=classes.task,
        classes=classes.labels,
        models=models,
        by=options.by,
        slices=slices,
        weight_unit=None if exponent is None else math.ldexp(1, exponent),
        clustered="cluster" in layout.fields,
        costs=options.costs,
        dropped_rows=census.incomplete,
        columns=options.names_of(**{key: key for key in ("truth", "weight", "frequency", "cluster")}),
        findings=(*findings, *labels.findings),
    )


def _check_rows(census: Census, options: Options) -> list[Finding]:
    gaps = "; ".join(
        f"{counted(seen.rows, 'missing ' + ROLES[field.role].noun)} in {field}, first at {seen.first}"
        for field, seen in census.gaps.items()
    )
    if census.gaps and not options.drop_missing:
        field, seen = next(iter(census.gaps.items()))
        advice = (
            " If text such as NA is a class, list it in classes (--classes)."
            if field.role in ("truth", "pred")
            else ""
        )
        message = (
            f"Found {gaps}. To leave out the {counted(census.incomplete, 'row')}, pass drop_missing=True "
            f"(--drop-missing).{advice}"
        )
        raise field.refusal("missing-values", message, seen.first, count=census.incomplete)
    if not census.rows:
        weighted = {"weight", "frequency"} & set(census.widths)
        cause = f": found {gaps}" if gaps else " with a weight above 0" if weighted else ""
        raise InputError("no-rows", f"There are no rows to evaluate{options.origin}{cause}.")
    if census.occurrences > EXACT:
        raise InputError(
            "bad-frequency",
            f"frequency (--frequency) adds up to {census.occurrences:,}, past the limit of 2^53.",
        )
    if not census.incomplete:
        return []
    total = counted(census.rows + census.incomplete, "row")
    message = (
        f"Dropped {census.incomplete:,} of {total} for missing values. "
        "If those differ from the rest, the results are biased."
    )
    return [Finding("dropped-rows", message)]


def _classes(census: Census, layout: Layout, options: Options) -> tuple[Labels, Classes]:
    widths = {}
    for key, found in census.widths.items():
        field = layout.fields[key]
        if len(found) > 1:
            raise field.refusal("bad-shape", f"{field} holds lists of unequal lengths.")
        if field.role in ("truth", "score", "pred"):
            widths[field] = min(found)
    truth = layout.fields["truth"]
    if widths[truth] > 1:
        return Labels(), multilabel(truth, widths, options.classes, options.positive)
    labels = identify(census.labels, layout, options.classes)
    limit(list(labels.seen), truth, slack=0)
    return labels, single_label(labels, widths, options.classes, options.positive, layout.from_file)


def _scores(span: Span, field: Field) -> Scores:
    """The narrowest type that holds every score exactly."""
    dtype: Any = np.float64
    if all(found.kind == "f" and found.itemsize <= 4 for found in span.dtypes):
        dtype = np.float32
    elif any(isinstance(end, int) and abs(end) > EXACT for end in (span.low, span.high)):
        dtype = np.int64 if span.high < 2**63 else np.uint64
        if span.low < np.iinfo(dtype).min or span.high > np.iinfo(dtype).max:
            raise inexact(field)
        return Scores(np.dtype(dtype), span.low, span.high)
    elif (
        any(found.kind in "iu" for found in span.dtypes)
        and len(span.dtypes) > 1
        and max(-span.low, span.high) > EXACT
    ):
        raise inexact(field)
    return Scores(np.dtype(dtype), float(span.low), float(span.high))


def _weight_exponent(span: Span, labels: Labels, field: Field) -> int:
    exponent = math.frexp(span.high)[1] - 1
    for label, seen in labels.seen.items():
        if labels.home[label].role == "truth" and math.frexp(seen.weight)[1] < exponent - 450:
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
        tables: list[dict[Any, Any]] = []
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
                return np.unique(np.concatenate(numbers))
    return np.array(
        sorted({cell for ids in chunks for cell in cluster_ids(ids, np.dtype(object))}), dtype=object
    )
