"""Splitting rows, and fitting a model on one side of a split."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from cutline._errors import InputError
from cutline._tally.batch import Array
from cutline.sklearn._responses import is_multilabel

Split = tuple[Array, Array]


def splits(cv: Any, X: Any, y: Any, groups: Any, **shuffling: Any) -> list[Split]:
    """The training and test rows of each fold. A number of folds is stratified, and keeps groups whole."""
    if isinstance(cv, Integral):
        if is_multilabel(y):
            kind = model_selection.KFold if groups is None else model_selection.GroupKFold
        else:
            kind = model_selection.StratifiedKFold if groups is None else model_selection.StratifiedGroupKFold
        cv = kind(cv, **shuffling)
    rows = np.arange(np.shape(y)[0])
    found = [(rows[train], rows[test]) for train, test in model_selection.check_cv(cv).split(X, y, groups)]
    if not found or np.bincount(np.concatenate([test for _, test in found])).max() > 1:
        raise InputError(
            "bad-argument",
            "cv must test some rows, and each at most once: a row counted twice would make intervals and "
            "guarantees too sure. Use folds that are not repeated.",
        )
    return found


def fit_on(estimator: Any, X: Any, y: Any, split: Split, params: Mapping[str, Any]) -> tuple[Any, Any]:
    """A copy of the estimator fitted on the training rows, and the test rows as it takes them."""
    train, _ = split
    sides = [_safe_indexing(X, rows) for rows in split]
    if get_tags(estimator).input_tags.pairwise:
        sides = [_safe_indexing(side, train, axis=1) for side in sides]
    own = rows_of(params, train, np.shape(y)[0])
    return clone(estimator).fit(sides[0], _safe_indexing(y, train), **own), sides[1]


def rows_of(arguments: Mapping[str, Any], rows: Array, size: int) -> dict[str, Any]:
    """The arguments, with those that have a value for each of `size` rows cut to these rows."""

    def is_column(value: Any) -> bool:
        return len(value) == size if isinstance(value, list | tuple) else np.shape(value)[:1] == (size,)

    return {name: _safe_indexing(each, rows) if is_column(each) else each for name, each in arguments.items()}
