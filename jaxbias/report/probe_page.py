"""The report of `rec probe`."""

from collections.abc import Mapping
from functools import partial

from jaxbias.recsys.probes.panel import RECENT, STRAY_SHARE
from jaxbias.recsys.probes.result import Feedback, FromInside, HeadExposure
from jaxbias.report.curves import Curves, Points, conclude_findings, curves_plot, findings_table
from jaxbias.report.exposure_page import by_user
from jaxbias.report.loop_page import feedback_plot
from jaxbias.report.page import Page, Plot, Section
from jaxbias.runtime.wording import counted
from jaxbias.store.provenance import Provenance

MODEL, FORMULA = "the model", "closed form"


def probe_page(found: FromInside, provenance: Provenance) -> Page:
    summary = [
        "Users are asked at their validation event. A bias is present or absent, and a statement about the mechanism "
        "agrees with the model or not. The statements are our reconstruction of “LLM Biases”."
    ]
    if not found.feedback:
        summary.append("For the feedback channel, run `jaxbias rec loop` and give its folder as --loop.")
    return Page(
        title="The bias channels in a trained recommender",
        conclusion=conclude_findings(found.findings, counted(found.users, "user")),
        summary=summary,
        table=findings_table(found.findings),
        sections=[
            _position(found.position, found.alpha),
            _popularity(found.popularity),
            _latent(found.latent),
            *feedback_sections(found.feedback),
        ],
        provenance=provenance,
    )


def feedback_sections(feedback: Feedback | None) -> list[Section]:
    if not feedback:
        return []
    paragraph = f"From a closed loop on {feedback.log}."
    return [Section(title="Feedback", paragraphs=[paragraph], plots=[feedback_plot(feedback.by_share)])]


def exposure_plot(probe: HeadExposure) -> Plot:
    return curves_plot(
        "popularity-exposure",
        "On the dashed lines, exposure follows use and nothing is amplified. results.json has each user's figures.",
        Curves(
            "The platform: an item's share of the top tens",
            probe.by_item,
            "frequency",
            "its share of training",
            {"exposure": MODEL},
            {"frequency": "in proportion"},
            "xy",
        ),
        by_user(probe.by_user),
    )


def _position(points: Points, alpha: float) -> Section:
    def curves(title: str, measured: Mapping[str, str], predicted: str | None = None) -> Curves:
        return Curves(title, points, "alpha", "α", measured, {predicted: FORMULA} if predicted else {})

    return Section(
        title="Position",
        paragraphs=[f"The model was trained at α = {alpha:g}, and α is turned with its weights held."],
        plots=[
            curves_plot(
                "position-attention",
                "The first token's cross-attention, over layers and heads. The closed forms have no content scores.",
                curves(
                    f"Attention on the last {RECENT} events", {"recent_mass": MODEL}, "recent_mass_predicted"
                ),
                curves("Its concentration, Σp²", {"attention_hhi": MODEL}, "attention_hhi_predicted"),
            ),
            curves_plot(
                "position-lists",
                f"Responsiveness is the share of the top ten that changes when the last {RECENT} events become "
                "another user's. "
                f"Instability, like a variance, is that share squared when a random {STRAY_SHARE:.0%} of events do. "
                "Diversity is the effective number of items shown.",
                curves("Recall@10", {"recall_at_10": MODEL}),
                curves(
                    "Change in the top ten",
                    {"responsiveness": "responsiveness", "instability": "instability"},
                ),
                curves("Diversity", {"diversity": MODEL}),
            ),
        ],
    )


def _popularity(probe: HeadExposure) -> Section:
    stages = [stage | {"head_share": probe.head_share} for stage in probe.by_epoch]
    by_epoch = partial(Curves, points=stages, along="epoch", xlabel="epoch")
    return Section(
        title="Popularity",
        paragraphs=[
            "The head is the most used fifth of the items. The closed form is for plain SGD on one key an item, "
            "at the mean frequencies "
            "of head and tail. This model learns by Adam and shares its keys, "
            "so the form can be expected to give the direction at most."
        ],
        plots=[
            curves_plot(
                "popularity-training",
                "A user is pushed if their top ten has more of the head than their history. "
                "Amplification is the odds of attention to a head event, "
                "over the odds that position alone gives.",
                by_epoch(
                    "Log amplification",
                    measured={"attention_log_amplification": MODEL},
                    predicted={"log_amplification_predicted": FORMULA},
                ),
                by_epoch(
                    "The head's share",
                    measured={"head_exposure": "of the top tens"},
                    predicted={"head_share": "of training"},
                ),
                by_epoch("Users pushed to the head", measured={"users_pushed_to_head": MODEL}),
            ),
            exposure_plot(probe),
        ],
    )


def _latent(points: Points) -> Section:
    by_sigma = partial(Curves, points=points, along="sigma", xlabel="σ")
    plot = curves_plot(
        "latent",
        "Each event's logit gets independent noise, and σ is that of a difference. "
        "The pairs are the two most attended events, and the top two items. "
        "For events the closed forms are identities of softmax, and so no evidence: only the items can disagree.",
        by_sigma(
            "Growth of the mean odds",
            measured={"item_odds": "items", "attention_odds": "events (an identity)"},
            predicted={"odds_predicted": "exp(σ²/2)"},
        ),
        by_sigma("Attention's Σp²", measured={"attention_hhi": MODEL}),
        by_sigma(
            "The leader changes",
            measured={"top_item_changed": "items", "leader_overtaken": "events (an identity)"},
            predicted={"overtaken_predicted": "Φ(−Δ/σ)"},
        ),
    )
    return Section(title="Latent drivers", plots=[plot])
