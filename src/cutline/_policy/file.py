"""A policy as plain JSON values, and back. docs/policy.schema.json describes them."""

import dataclasses
import json
import logging
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from cutline import _arguments as arguments
from cutline._errors import InputError
from cutline._policy.choice import Choice
from cutline._policy.fields import PolicyFields, review_cut, reviews, score_width
from cutline._policy.reference import Reference
from cutline._policy.triage import TriageRequest

T = TypeVar("T")

FORMAT = 1
_LARGEST_FILE = 2**26
_TASKS = {
    "threshold": "binary",
    "triage": "binary",
    "labels": "multilabel",
    "best-class": "multiclass",
    "accept": "multiclass",
}
_CUTS = {"threshold": ["threshold"], "triage": ["flag", "clear"], "accept": ["accept"], "best-class": []}
_SCORE_TYPES = (None, "probability", "logit", "raw", "confidence")
_COSTS = ("fp_cost", "fn_cost", "tp_cost", "review_cost")


def stored(policy: PolicyFields) -> dict[str, Any]:
    """The policy's document. The rule comes first, where a reader looks."""
    request = policy.request and dataclasses.asdict(policy.request)
    cuts = dict(zip(_cut_names(policy.kind, policy.classes), map(_plain, policy.cuts), strict=True))
    return {
        "format": FORMAT,
        "policy": policy.kind,
        "cuts": cuts,
        "lower_is_positive": policy.lower_is_positive,
        "classes": list(policy.classes),
        "score_type": policy.score_type,
        "rank_by": policy.rank_by,
        "score_names": list(policy.score_names),
        "score_signs": [list(pair) for pair in policy.score_signs],
        "class_names": list(policy.class_names),
        "columns": {
            role: used if isinstance(used, str) else list(used) for role, used in policy.columns.items()
        },
        "costs": dict(policy.costs),
        "measured_at": list(cuts.values()),
        "request": request,
        "sampling": list(policy.sampling),
        "score_range": policy.score_range and list(map(_plain, policy.score_range)),
        "reference": policy.reference and policy.reference.to_dict(),
    }


def as_text(policy: PolicyFields) -> str:
    """The file: indented, but with each list of numbers on one line."""
    text = json.dumps(stored(policy), indent=2, ensure_ascii=False, allow_nan=False)
    return re.sub(r"\[\n[-+.,e\d\s]+\]", lambda numbers: json.dumps(json.loads(numbers[0])), text) + "\n"


def read(path: str | os.PathLike[str]) -> Any:
    """The JSON in a file."""
    try:
        with Path(path).expanduser().open("rb") as opened:
            content = opened.read(_LARGEST_FILE + 1)
    except OSError as error:
        code = "no-such-file" if isinstance(error, FileNotFoundError) else "unreadable-file"
        raise InputError(code, f"Cannot read the policy {path}: {error.strerror}.", file=str(path)) from None
    if len(content) > _LARGEST_FILE:
        raise InputError("bad-policy", f"{path} is over {_LARGEST_FILE >> 20} MB, so it is no policy.")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError("bad-policy", f"{path} is not a policy, or is damaged: {error}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A merge can leave two thresholds in a file, and JSON would take the last unseen."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key occurs twice")
    return found


def restored(document: Any, source: str = "This") -> dict[str, Any]:
    """The fields of the policy in a document, or a refusal that says what is wrong with `source`."""
    if (
        not isinstance(document, Mapping)
        or "policy" not in document
        or type(document.get("format")) is not int
    ):
        raise InputError("bad-policy", f"{source} is not a policy. `cutline choose --save` writes one.")
    if document["format"] > FORMAT:
        message = (
            f"{source} is a policy of format {document['format']}, from a later cutline. Upgrade to use it."
        )
        raise InputError("newer-format", message)
    try:
        return _without_stale_origin(_fields(document), document, source)
    except KeyError as error:
        cause = f"it has no {error}."
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{str(error).removesuffix('.')}."
    raise InputError("bad-policy", f"{source} is a damaged policy: {cause}")


def _without_stale_origin(fields: dict[str, Any], document: Mapping[str, Any], source: str) -> dict[str, Any]:
    """A cut that was edited by hand has neither the guarantee nor the figures of the old one."""
    cuts = list(map(_plain, fields["cuts"]))
    if document.get("measured_at", cuts) == cuts or not (fields["request"] or fields["reference"].rows):
        return fields
    logging.getLogger("cutline").warning(
        "%s has a cut that was edited, so its request and reference, which speak of the old one, are left "
        "out.",
        source,
    )
    return fields | {"request": None, "reference": Reference(0, {}, {})}


def _fields(document: Mapping[str, Any]) -> dict[str, Any]:
    kind = _one_of("policy", document["policy"], tuple(_TASKS))
    _one_of("format", document["format"], (FORMAT,))
    classes = tuple(_typed("classes", document["classes"], list))
    labels = [label for label in classes if label is not None or _TASKS[kind] != "binary"]
    if not all(isinstance(label, str | int | float) and label == label for label in labels):
        raise ValueError("a class is neither text nor a number")
    if len(set(classes)) < max(len(classes), 2) or (_TASKS[kind] == "binary" and len(classes) > 2):
        raise ValueError(f"the classes do not suit a policy of the kind {kind}")
    cuts, names = _typed("cuts", document["cuts"], dict), _cut_names(kind, classes)
    if cuts.keys() != set(names):
        raise ValueError(f"its cuts are named {list(cuts)}, and should be {names}")
    rule = PolicyFields(
        task=_TASKS[kind],  # type: ignore[arg-type]
        classes=classes,
        cuts=tuple(None if cuts[name] is None else _number(f"the cut {name}", cuts[name]) for name in names),
        lower_is_positive=_typed("lower_is_positive", document["lower_is_positive"], bool),
        score_type=_one_of("score_type", document["score_type"], _SCORE_TYPES),
        score_signs=tuple(
            (label, _one_of("a sign", sign, (-1, 0, 1))) for label, sign in document.get("score_signs", ())
        ),
        rank_by=_one_of("rank_by", document["rank_by"], (None, "expected_loss")),
    )
    if (signs := [sign for _, sign in rule.score_signs]) and (signs.count(1) != 1 or signs.count(-1) > 1):
        raise ValueError("score_signs make no one score")
    if rule.rank_by and (rule.task != "binary" or rule.score_type == "raw"):
        raise ValueError("rank_by needs probabilities of two classes")
    if rule.score_type == "confidence" and rule.task != "binary":
        raise ValueError("a confidence needs two classes")
    if kind == "triage" and (flag := rule.cuts[0]) is not None:
        clear = review_cut(rule)
        if clear < flag if rule.lower_is_positive else clear > flag:
            raise ValueError("its clear cut is stricter than its flag cut")
    return vars(rule) | _origin(document, rule)


def _origin(document: Mapping[str, Any], rule: PolicyFields) -> dict[str, Any]:
    """The fields that say where the rule came from. A policy that is written by hand may lack any."""
    given = {key: value for key, value in document.items() if value is not None}
    texts = {key: _texts(key, given.get(key, [])) for key in ("score_names", "class_names", "sampling")}
    # One name may be that of a column of lists.
    widths = {"score_names": (0, 1, score_width(rule)), "class_names": (0, len(rule.classes))}
    for key, allowed in widths.items():
        if len(texts[key]) not in allowed:
            raise ValueError(f"it has {len(texts[key])} {key} for {len(rule.classes)} classes")
    columns, costs = (_typed(key, given.get(key, {}), dict) for key in ("columns", "costs"))
    low, high = (_number("score_range", end) for end in given.get("score_range", (0, 0)))
    return texts | {
        "columns": {
            role: used if isinstance(used, str) else list(_texts(role, used))
            for role, used in columns.items()
        },
        "costs": {
            _one_of("a cost", name, _COSTS): cost if isinstance(cost, str) else _number(name, cost)
            for name, cost in costs.items()
        },
        "request": _request(given["request"], rule) if "request" in given else None,
        "score_range": (low, high) if "score_range" in given else None,
        "reference": Reference.from_dict(given["reference"])
        if "reference" in given
        else Reference(0, {}, {}),
    }


def _request(document: Any, rule: PolicyFields) -> Choice | TriageRequest:
    kind = TriageRequest if reviews(rule) else Choice
    known = {each.name for each in dataclasses.fields(kind)}
    request = kind(**{key: value for key, value in _typed("request", document, dict).items() if key in known})
    _one_of("method", request.method, (None, "exact", "approximate"))
    if isinstance(request, TriageRequest):
        return request.checked()
    if request.confidence is not None:
        arguments.share("confidence", request.confidence)
    for side in ("at_least", "at_most"):
        arguments.bounds(side, _typed(side, getattr(request, side), dict))
    if request.per is not None and "alerts" not in {*request.at_least, *request.at_most}:
        raise ValueError("its request has a period, and no bound on alerts")
    _typed("the objective", request.maximize or request.minimize, str)
    return request


def _cut_names(kind: str, classes: tuple[object, ...]) -> list[str]:
    return list(map(str, classes)) if kind == "labels" else _CUTS[kind]


def _plain(number: float | None) -> float | str | None:
    return str(number) if number is not None and math.isinf(number) else number


def _number(name: str, value: Any) -> float:
    if value in ("inf", "-inf"):
        return float(value)
    if type(value) not in (int, float) or math.isnan(value):
        raise ValueError(f"{name} is {value!r}, and not a number")
    found: float = value
    return found


def _typed(name: str, value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} cannot be {value!r:.60}")
    return value


def _texts(name: str, value: Any) -> tuple[str, ...]:
    return tuple(_typed(name, each, str) for each in _typed(name, value, list))


def _one_of(name: str, value: T, allowed: tuple[object, ...]) -> T:
    if value not in allowed:
        raise ValueError(f"{name} cannot be {value!r:.60}")
    return value
