"""The arms of the experiment: shares of events that the recommender makes, and mitigations at the largest share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from jaxbias.errors import InputError, suggest
from jaxbias.runtime.checks import finite_number

SHARES = (0.2, 0.5, 0.8)
STRENGTHS = {
    "organic": (1.0, 3.0),  # opening events trained on again, for each new one
    "temperature": (0.5, 1.0),
    "correction": (0.25, 0.5),  # of log popularity, taken off each score
    "regularisation": (0.01, 0.3),  # on the squared distance from the opening weights
    "reranking": (0.2, 0.6),  # of log exposure so far in this round, taken off each score
}
MAX_ARMS = 200


@dataclass(frozen=True)
class Arm:
    share: float
    mitigation: str | None = None
    strength: float = 0.0

    @property
    def name(self) -> str:
        return f"{self.mitigation}={self.strength:g}" if self.mitigation else f"share={self.share:g}"

    def of(self, mitigation: str) -> float:
        return self.strength if self.mitigation == mitigation else 0.0


def plan_arms(
    shares: Sequence[float] | None, mitigations: Sequence[str] | None, possible: Collection[str]
) -> list[Arm]:
    """The control comes first. A mitigation is a name, for its usual strengths, or `name=strength`."""
    shares = sorted(
        {
            0.0,
            *(
                finite_number(share, "a share", least=0, most=1)
                for share in (SHARES if shares is None else shares)
            ),
        }
    )
    if len(shares) < 2:
        raise InputError("give a share above 0: the control at 0 is always run")
    arms = [Arm(share) for share in shares]
    for word in possible if mitigations is None else mitigations:
        name, given, strength = word.strip().replace("ization", "isation").partition("=")
        if name not in STRENGTHS:
            raise InputError(
                f"`{name}` is no mitigation.{suggest(name, STRENGTHS)} They are: {', '.join(STRENGTHS)}"
            )
        if name not in possible:
            raise InputError(
                f"{name} changes our own model's training. For another, try {', '.join(possible)}"
            )
        try:
            strengths = [float(strength)] if given else STRENGTHS[name]
        except ValueError:
            raise InputError(f"the strength in `{word}` must be a number") from None
        arms += [
            Arm(shares[-1], name, finite_number(value, f"the strength of {name}", least=0, most=100))
            for value in strengths
        ]
    if len(arms) > MAX_ARMS:
        raise InputError(f"{len(arms):,} arms are past the limit of {MAX_ARMS}")
    return list({arm.name: arm for arm in arms}.values())
