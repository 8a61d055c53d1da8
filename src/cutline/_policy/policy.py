"""What to do with a score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cutline._policy.choice import Choice
from cutline._policy.thresholds import flags
from cutline._sources.new_scores import load_scores
from cutline._sources.request import ScoreType, Signs, Task
from cutline._tally.batch import Array


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A decision rule. Two are equal when they decide alike, whatever they were chosen for."""

    task: Task
    # With two classes, the negative and then the positive.
    classes: tuple[Any, ...]
    # The thresholds, None being one that flags nothing. Several classes have none: the best score wins.
    cuts: tuple[float | None, ...] = ()
    lower_is_positive: bool = False
    # What the user said that the scores are, and how a column for each class became one score.
    score_type: ScoreType | None = None
    score_signs: Signs = ()
    # For each cut, a shorter decimal that decided the rows it was chosen on alike, if there is one.
    short_cuts: tuple[str | None, ...] = field(default=(), compare=False)
    # The names of the columns that it was set on, by role.
    columns: Mapping[str, str | list[str]] = field(default_factory=dict, compare=False)
    # What its score columns were called, also where they did not come from `data`.
    score_names: tuple[str, ...] = field(default=(), compare=False)
    request: Choice | None = field(default=None, compare=False)

    @property
    def threshold(self) -> float | None:
        """The score from which a row is flagged. None if nothing is, or if the best score wins."""
        return self.cuts[0] if self.cuts else None

    @property
    def threshold_text(self) -> str | None:
        """A chosen threshold as the shortest decimal that flags the same rows, and a given one as given."""
        if self.threshold is None:
            return None
        return next(iter(self.short_cuts), None) or repr(self.threshold).removesuffix(".0")

    def apply(self, scores: Any) -> Array:
        """Which of these scores are flagged, or with several classes each row's best class."""
        classes = () if self.task == "binary" else self.classes
        confidence_of = (None, self.classes[0], self.classes[1]) if self.score_type == "confidence" else None
        found = load_scores(
            scores,
            names=self.score_names,
            classes=classes,
            signs=self.score_signs,
            confidence_of=confidence_of,
        ).values
        if self.task != "multiclass":
            return flags(found, self.threshold, self.lower_is_positive)
        labels = np.array(self.classes, object if len(set(map(type, self.classes))) > 1 else None)
        return np.asarray(labels[found.argmin(axis=1) if self.lower_is_positive else found.argmax(axis=1)])
