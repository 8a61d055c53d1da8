"""From the spellings that occur to the labels that they stand for."""

from dataclasses import dataclass
from dataclasses import field as default
from functools import reduce

from cutline._findings import Finding
from cutline._sources.checking.summary import Seen
from cutline._sources.columns.forms import not_classes
from cutline._sources.columns.roles import Field
from cutline._sources.fields import counted, listing, shown
from cutline._sources.layout import Layout
from cutline._sources.spelling import OBVIOUS, Label, fold, order, typed, types, written


@dataclass
class Labels:
    """The distinct labels of the truth and the predictions."""

    # For each field, the label of each spelling.
    of: dict[str, dict[Label, Label]] = default(default_factory=dict)
    # Each label's rows, in the first field that holds it, and that field.
    seen: dict[Label, Seen] = default(default_factory=dict)
    home: dict[Label, Field] = default(default_factory=dict)
    findings: list[Finding] = default(default_factory=list)
    stored_as_text: bool = False

    def in_order(self) -> list[Label]:
        """Sorted as the model that wrote the score columns sorted them: as text, "10" comes before "2"."""
        return sorted(self.seen, key=lambda label: order(str(label) if self.stored_as_text else label))

    def match(self, given: list[Label]) -> list[Label | None]:
        """The labels that the user means by these: the same, or else the only one spelled alike."""
        exact = {written(label): label for label in self.seen}
        found = [value if value in self.seen else exact.get(written(value)) for value in given]
        alike: dict[Label, list[Label]] = {}
        for label in self.seen.keys() - set(found):
            alike.setdefault(fold(label), []).append(label)
        return [
            near[0] if label is None and len(near := alike.get(fold(value), [])) == 1 else label
            for value, label in zip(given, found, strict=True)
        ]

    def counts(self) -> str:
        """The commonest labels with their counts, for a message."""
        common = sorted(self.seen, key=lambda label: -self.seen[label].rows)
        parts = [f"{shown(label)} ({counted(self.seen[label].rows, 'row')})" for label in common[:8]]
        return ", ".join(parts) + (", ..." if len(common) > 8 else "")


def identify(spellings: dict[str, dict[Label, Seen]], layout: Layout) -> Labels:
    """Decide which spellings are one label."""
    classes = layout.classes
    if classes is None:
        for key, column in spellings.items():
            _refuse_fractions(column, layout.fields[key], bool(layout.files))
    identity = {key: types(column) for key, column in spellings.items()}
    alike: dict[Label, set[Label]] = {}
    for column_types in identity.values():
        for value in column_types.values():
            alike.setdefault(fold(value), set()).add(value)
    # A lone pair such as "a" and "A" is two classes, unless both spell a number, yes or no.
    lone = len(alike) == 1 and all(isinstance(name, str) and name not in ("yes", "no") for name in alike)
    merge = (
        len(alike) <= 2
        and not lone
        and (classes is None or len({fold(c) for c in classes}) == len(classes) == 2)
    )

    groups: dict[Label, list[tuple[str, Label]]] = {}
    for key, column_types in identity.items():
        for spelling, value in column_types.items():
            groups.setdefault(fold(value) if merge else value, []).append((key, spelling))
    as_text = any(isinstance(name, str) for name in groups)
    labels = Labels({key: {} for key in spellings})
    labels.stored_as_text = layout.has_types and all(isinstance(each, str) for each in spellings["truth"])
    for name, members in groups.items():
        home = members[0][0]
        own = [spelling for key, spelling in members if key == home]
        label = min(own, key=lambda spelling: (-spellings[home][spelling].rows, order(spelling)))
        if layout.files:
            label = written(label) if as_text else typed(label) if not isinstance(typed(label), str) else name
        for key, spelling in members:
            labels.of[key][spelling] = label
        labels.seen[label] = reduce(Seen.merge, (spellings[home][spelling] for spelling in own))
        labels.home[label] = layout.fields[home]
    _refuse_strangers(labels, layout, classes)

    if similar := [sorted(group, key=order) for group in alike.values() if len(group) > 1]:
        examples = "; ".join(listing(group) for group in similar[:3])
        labels.findings.append(
            Finding("merged-labels", f"These spellings were read as one label: {examples}.")
            if merge
            else Finding(
                "similar-labels",
                f"These labels differ only in spelling, and were kept as separate classes: {examples}. "
                "If they are one class, spell it one way.",
            )
        )
    return labels


def _refuse_fractions(column: dict[Label, Seen], field: Field, from_file: bool) -> None:
    values: dict[Label, Label] = {label: fold(label) if from_file else label for label in column}
    fractions = [label for label, value in values.items() if isinstance(value, float)]
    if not fractions or sum(isinstance(value, str) for value in values.values()) > len(fractions) / 10:
        return
    if (
        2 * sum(column[label].rows for label in fractions) > sum(seen.rows for seen in column.values())
        or field.role.argument == "y_pred"
    ):
        raise not_classes(field, [values[label] for label in fractions[:4]])
    spot = column[fractions[0]].first
    message = (
        f"{field} holds fractions ({listing((values[label] for label in fractions), 3)}), first at {spot}. "
        "Soft labels and averages are not classes: round or remove them. "
        "If they do name classes, list them all in classes (--classes)."
    )
    raise field.refusal("fractional-labels", message, spot, value=values[fractions[0]])


def _refuse_strangers(labels: Labels, layout: Layout, classes: list[Label] | None) -> None:
    """Refuse predictions that name the classes in another way than the truth does."""
    truth = set(labels.of["truth"].values())
    for key, column in labels.of.items():
        own = set(column.values())
        if classes is not None or own == truth or len(own | truth) < 3:
            continue
        pairs = [set(pair) for pair in OBVIOUS]
        both_obvious = all({fold(label) for label in side} in pairs for side in (own, truth))
        other_kind = {isinstance(label, str) for label in own}.isdisjoint(
            isinstance(label, str) for label in truth
        )
        if both_obvious or (own.isdisjoint(truth) and (other_kind or min(len(own), len(truth)) > 1)):
            field = layout.fields[key]
            raise field.refusal(
                "labels-differ",
                f"{field} holds {listing(sorted(own, key=order))}, but the truth holds "
                f"{listing(sorted(truth, key=order))}. "
                "Spell the classes the same way in both, or list them all in classes (--classes).",
            )
