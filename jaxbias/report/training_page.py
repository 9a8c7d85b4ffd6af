"""The report of `rec train`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from jaxbias.recsys.logs.log import describe
from jaxbias.recsys.model.building import About
from jaxbias.recsys.model.evaluation import TrainingResult
from jaxbias.recsys.model.histories import LEAST_EVENTS
from jaxbias.report.page import Conclusion, Page, Plot, Section, Table
from jaxbias.report.style import GREY, panels, whole_ticks
from jaxbias.runtime.wording import counted, interval
from jaxbias.store.provenance import Provenance

MEASURES = {"recall_at_10": "Recall@10", "ndcg_at_10": "NDCG@10"}
TESTS = {"last": "each user's last event", "time": "the last tenth of the log"}


def training_page(found: TrainingResult, provenance: Provenance) -> Page:
    codes = found.semantic_ids
    summary = [
        *describe_source(found),
        f"Semantic IDs from {found.codes_from} use {', '.join(map(str, codes.codes_used))} codes at "
        "their levels. "
        f"The last level tells apart the {codes.collided_share:.0%} of items that share the others.",
        f"Validation chose epoch {found.best_epoch} of {len(found.curve)}. "
        f"The test is {TESTS[found.settings['split']]}, with 95% intervals over users.",
    ]
    if found.repeat_share and not found.settings["repeats"]:
        summary.append(
            f"{found.repeat_share:.1%} of test events repeat an earlier item, and cannot be hit without --repeats."
        )
    rows = [
        [
            ranker,
            *(
                f"{getattr(found, key)[ranker]:.4f} ± {np.diff(found.intervals[key][ranker])[0] / 2:.4f}"
                for key in MEASURES
            ),
            *(f"{getattr(found.validation, key)[ranker]:.4f}" for key in MEASURES),
        ]
        for ranker in found.recall_at_10
    ]
    caption = "Left, the cross-entropy of the next item; training's is with dropout. Right, the test."
    return Page(
        title="A generative recommender",
        conclusion=_conclusion(found),
        summary=summary,
        table=Table(["", *MEASURES.values(), *(f"Validation {name}" for name in MEASURES.values())], rows),
        sections=[
            Section(
                title="Training",
                plots=[Plot("training", caption, partial(_draw, found))],
                facts={name: str(value) for name, value in found.settings.items()},
            )
        ],
        provenance=provenance,
    )


def _conclusion(found: TrainingResult) -> Conclusion:
    recalls, lead = found.recall_at_10, found.lead["recall_at_10"]
    verdict, tone = (
        ("beats", "good")
        if lead.low > 0
        else ("loses to", "bad")
        if lead.high < 0
        else ("is not shown to beat", "unsure")
    )
    return Conclusion(
        f"The model {verdict} the best baseline, {lead.over}: the next item is in its top ten "
        f"{recalls['model']:.1%} of the time, against {recalls[lead.over]:.1%}.",
        certainty=f"The difference in that Recall@10 is {interval(vars(lead), '+.3f')}, with a 95% interval over "
        f"{counted(found.users_asked, 'user')}, from one training.",
        next_step="Give this folder to `jaxbias rec probe` for its biases."
        + (" For a forecast, train with --split time." if found.settings["split"] == "last" else ""),
        tone=tone,
    )


def describe_source(found: About) -> Sequence[str]:
    whole = f"The {found.core}-core" if found.core > 1 else "It"
    size = ", ".join(map(counted, (found.events, found.users, found.items), ("event", "user", "item")))
    skipped = (
        f" Skipped for having under {LEAST_EVENTS} events: {counted(found.users_skipped, 'user')}."
        if found.users_skipped
        else ""
    )
    return [*describe(found.reading), *found.remarks, f"{whole} has {size}.{skipped}"]


def _draw(found: TrainingResult) -> Figure:
    figure, (curve, test) = panels(2)
    epochs = np.arange(len(found.curve)) + 1
    for name in ("training", "validation"):
        curve.plot(
            epochs, np.array([point[f"{name}_loss"] for point in found.curve], float), "o-", label=name
        )
    curve.axvline(found.best_epoch, color=GREY, linestyle=":", label="chosen")
    curve.set(title="Loss", xlabel="epoch", ylabel="nats")
    whole_ticks(curve.xaxis)
    curve.legend()
    for at, ranker in enumerate(found.recall_at_10):
        reach = [np.diff(found.intervals[key][ranker])[0] / 2 for key in MEASURES]
        test.bar(
            np.arange(2) + 0.21 * (at - 1.5),
            [getattr(found, key)[ranker] for key in MEASURES],
            0.2,
            yerr=reach,
            label=ranker,
        )
    test.set_xticks([0, 1], list(MEASURES.values()))
    test.set_title("Accuracy")
    test.legend()
    return figure
