"""The report of `rec train`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxbias.recsys.logs.log import describe
from jaxbias.recsys.model.histories import LEAST_EVENTS
from jaxbias.report.page import Page, Plot, Section, Table
from jaxbias.report.style import GREY, panels, whole_ticks
from jaxbias.runtime.wording import counted

MEASURES = {"recall_at_10": "Recall@10", "ndcg_at_10": "NDCG@10"}


def training_page(found: Mapping[str, Any], provenance: Mapping[str, Any]) -> Page:
    codes = found["semantic_ids"]
    summary = [
        *describe_source(found),
        f"Semantic IDs from {found['codes_from']} use {', '.join(map(str, codes['codes_used']))} codes at "
        "their levels. "
        f"The last level tells apart the {codes['collided_share']:.0%} of items that share the others.",
        f"Validation chose epoch {found['best_epoch']} of {len(found['curve'])}. "
        "The test is each user's last event, with 95% intervals.",
    ]
    if found["repeat_share"] and not found["settings"]["repeats"]:
        summary.append(
            f"{found['repeat_share']:.1%} of test events repeat an earlier item, and cannot be hit without --repeats."
        )
    rows = [
        [
            ranker,
            *(
                f"{found[key][ranker]:.4f} ± {np.diff(found['intervals'][key][ranker])[0] / 2:.4f}"
                for key in MEASURES
            ),
            *(f"{found['validation'][key][ranker]:.4f}" for key in MEASURES),
        ]
        for ranker in found["recall_at_10"]
    ]
    caption = "Left, the cross-entropy of the next item; training's is with dropout. Right, the test."
    return Page(
        title="A generative recommender",
        summary=summary,
        table=Table(["", *MEASURES.values(), *(f"Validation {name}" for name in MEASURES.values())], rows),
        sections=[
            Section(
                title="Training",
                plots=[Plot("training", caption, partial(_draw, found))],
                facts={name: str(value) for name, value in found["settings"].items()},
            )
        ],
        provenance=provenance,
    )


def describe_source(found: Mapping[str, Any]) -> Sequence[str]:
    whole = f"The {found['core']}-core" if found["core"] > 1 else "It"
    size = ", ".join(counted(found[f"{noun}s"], noun) for noun in ("event", "user", "item"))
    skipped = (
        f" Skipped for having under {LEAST_EVENTS} events: {counted(found['users_skipped'], 'user')}."
        if found["users_skipped"]
        else ""
    )
    return [*describe(found["reading"]), *found["remarks"], f"{whole} has {size}.{skipped}"]


def _draw(found: Mapping[str, Any]) -> Figure:
    figure, (curve, test) = panels(2)
    epochs = np.arange(len(found["curve"])) + 1
    for name in ("training", "validation"):
        curve.plot(
            epochs, np.array([point[f"{name}_loss"] for point in found["curve"]], float), "o-", label=name
        )
    curve.axvline(found["best_epoch"], color=GREY, linestyle=":", label="chosen")
    curve.set(title="Loss", xlabel="epoch", ylabel="nats")
    whole_ticks(curve.xaxis)
    curve.legend()
    for at, ranker in enumerate(found["recall_at_10"]):
        reach = [np.diff(found["intervals"][key][ranker])[0] / 2 for key in MEASURES]
        test.bar(
            np.arange(2) + 0.27 * (at - 1),
            [found[key][ranker] for key in MEASURES],
            0.25,
            yerr=reach,
            label=ranker,
        )
    test.set_xticks([0, 1], list(MEASURES.values()))
    test.set_title("Accuracy")
    test.legend()
    return figure
