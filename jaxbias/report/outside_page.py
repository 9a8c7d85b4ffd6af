"""The report of `rec.probe` on a recommender that is known only by its scores."""

from jaxbias.recsys.probes.panel import STRAY_SHARE
from jaxbias.recsys.probes.result import FromOutside
from jaxbias.report.curves import Curves, conclude_findings, curves_plot, findings_table
from jaxbias.report.page import Page, Section, Table
from jaxbias.report.probe_page import exposure_plot, feedback_sections
from jaxbias.report.training_page import describe_source
from jaxbias.runtime.wording import counted, interval
from jaxbias.store.provenance import Provenance

_CHANGES = {
    "asked_again": "Nothing: the same request again",
    "stray_events": f"A random {STRAY_SHARE:.0%} of the events become other users' items",
    "another_history": "All the events become another user's",
}


def outside_page(found: FromOutside, provenance: Provenance) -> Page:
    position = found.position
    by_distance = Curves(
        "The share of the top ten that changes",
        position.by_distance,
        "distance",
        "the event's place, from the newest",
        {"removed": "when it is removed", "moved": "when it becomes the newest"},
    )
    stability = [[change, interval(found.stability[key], ".1%")] for key, change in _CHANGES.items()]
    training = (
        "It was fitted on all but each user's last two events"
        if found.fitted
        else "It was used as it is, so it may have been trained on the events that it is asked about"
    )
    return Page(
        title=f"The bias channels in {found.recommender}",
        conclusion=conclude_findings(found.findings, counted(found.users, "user")),
        summary=[
            *describe_source(found.source),
            f"{training}. Its Recall@10 is {interval(found.recall_at_10, '.3f')}.",
        ],
        table=findings_table(found.findings),
        sections=[
            Section(
                title="Position",
                plots=[
                    curves_plot("position", f"The same {position.users:,} users at every place.", by_distance)
                ],
            ),
            Section(title="Popularity", plots=[exposure_plot(found.popularity)]),
            Section(
                title="Stability",
                table=Table(["What changes", "The share of the top ten that does"], stability),
            ),
            *feedback_sections(found.feedback),
        ],
        provenance=provenance,
    )
