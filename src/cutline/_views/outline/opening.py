"""What is said first. The page says it in words for someone who does not code."""

import math
from collections.abc import Iterator

from cutline._analysis.analysis import Analysis
from cutline._analysis.binary import BinaryAnalysis
from cutline._analysis.confusion import Confusion
from cutline._policy.wording import chosen_for
from cutline._views.outline.about import direction
from cutline._views.outline.classes import commonest_mistakes
from cutline._views.outline.showing import Showing
from cutline._views.sections import Point, Section
from cutline._views.wording import always, quoted
from cutline._words import counted, listed, number, percent, total


def lead(show: Showing) -> Iterator[Section]:
    """The main sentences, and on the page the points that support them."""
    if comparison := show.comparison:
        titles = {model: show.metric(comparison.headline(model)) for model in comparison.challengers}
        main = [
            comparison.conclusion(m, t if t.split()[0].isupper() else t.lower()) for m, t in titles.items()
        ]
        if len(comparison.models) > 2:
            title = show.metric(comparison.headline(*comparison.models))
            main.append(comparison.order_conclusion(title if title.split()[0].isupper() else title.lower()))
        more = direction(show) if show.is_page else []
    elif show.is_page and show.first.blind:
        main, more = [_in_the_dark(show.first)], direction(show)
    elif show.is_page:
        first, *more = (_two_classes(show.binary) if show.binary else _more_classes(show.first)) + direction(
            show
        )
        main = [first]
    else:
        return
    yield Section("verdict", "", [*main, *map(Point, more)], "lead")


def _in_the_dark(analysis: Analysis) -> str:
    table, cause = analysis.confusion, analysis.blind.cause
    if not isinstance(table, Confusion) or math.isnan(analysis.value("precision")):
        return f"How good the model is cannot be told, since {cause}."
    return (
        f"The model is right about {total(table.tp)} of {counted(table.tp + table.fp, 'labelled alert')}. "
        f"What it misses cannot be told, since {cause}."
    )


def _two_classes(analysis: BinaryAnalysis) -> list[str]:
    if not (table := analysis.confusion):
        unset = "These scores have no default threshold. Pick one with the slider below."
        if math.isnan(auc := analysis.value("roc_auc")):
            return ["Only one class occurs, so there is no ranking to judge.", unset]
        return [
            f"The model ranks a positive above a negative {percent(auc)} of the time. Guessing gives 50%.",
            unset,
        ]
    positives, negatives = table.tp + table.fn, table.fp + table.tn
    caught = f"catches {total(table.tp)} of the {counted(positives, 'positive')}"
    alarms = f"raises {counted(table.fp, 'false alarm')} among the {counted(negatives, 'negative')}"
    deeds = listed([deed for deed, occurs in ((caught, positives), (alarms, negatives)) if occurs])
    if analysis.threshold is not None:
        side = "less" if analysis.problem.view.reverse else "more"
        ranked = "expected losses" if analysis.context.rank_by else "scores"
        said = [f"Flagging {ranked} of {analysis.threshold_text} or {side}, the model {deeds}."]
    elif analysis.flags_nothing:
        said = [f"The model flags nothing, so it {caught} and raises no false alarm."]
    else:
        said = [f"The model {deeds}."]
    said.append("It {} {}".format(*_accuracies(analysis)))
    if costs := analysis.costs:
        said.append(
            f"Its {'answers' if analysis.context.right_costs else 'mistakes'} cost "
            f"{total(analysis.value('cost'))}, against {total(costs.flag_nothing)} for "
            f"flagging nothing and {total(costs.flag_everything)} for flagging everything."
        )
    return said + chosen_for(analysis.policy)


def _more_classes(analysis: Analysis) -> list[str]:
    if not analysis.rule:
        auc = number(analysis.value("roc_auc_macro"))
        return [f"The model's ROC AUC is {auc}, averaged over labels. Guessing gives 0.5."]
    ours, theirs = _accuracies(analysis)
    return [f"The model {ours}", theirs, *commonest_mistakes(analysis, quoted)]


def _accuracies(analysis: Analysis) -> tuple[str, str]:
    """How often the model is right, and a sentence on how often the baseline is."""
    right = "gets every label right" if analysis.task == "multilabel" else "is right"
    ours, theirs = (
        f"{right} {percent(each.value('accuracy'))} of the time." for each in (analysis, analysis.baseline)
    )
    return ours, f"With no model at all, {always(analysis)} {theirs}"
