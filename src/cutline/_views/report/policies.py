"""The pieces from which the page's script puts a policy file together, wherever the slider stands.

Values go as JSON text, since a script's numbers would round integers past 2^53.
"""

import json
from collections.abc import Mapping

from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.export import RECORDED, as_recorded, exported, standing_alone
from cutline._measures.registry import lookup
from cutline._policy.reference import BANDS, BANDS_OF_SEVERAL, Reference
from cutline._views.documents import Document

_MOVING = [name for name in RECORDED["binary"] if lookup(name).family == "threshold"]


def policy_parts(analysis: Analysis, is_one_of_several: bool = False) -> Document:
    """The result's own `file`, if it has one, and what the files of all other thresholds share."""
    blank = analysis.under(analysis.policy_at(None))
    own = None if is_one_of_several else exported(analysis)
    fields = standing_alone(blank, BANDS_OF_SEVERAL if is_one_of_several else BANDS).to_dict()
    reference, fields["reference"] = fields["reference"], None
    return {
        "file": own and _texts(own.to_dict()),
        "fields": _texts(fields),
        "reference": _texts(reference | ({"per_class": None} if "per_class" in reference else {})),
        "metrics": {name: each for name, each in reference["metrics"].items() if name not in _MOVING},
    }


def moving_metrics(stop: BinaryAnalysis) -> Document:
    """The reference's metrics that depend on the threshold."""
    estimates = dict(zip(_MOVING, map(as_recorded(stop).estimate, _MOVING), strict=True))
    found: Document = Reference(0, {}, estimates).to_dict()["metrics"]
    return found


def _texts(document: Mapping[str, object]) -> dict[str, str]:
    return {key: json.dumps(value, ensure_ascii=False, allow_nan=False) for key, value in document.items()}
