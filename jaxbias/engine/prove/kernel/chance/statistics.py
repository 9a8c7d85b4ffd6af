"""What a random claim compares, exactly: a mean, a variance or a chance, perhaps given an event."""

from typing import Any

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.statistics import Mean
from jaxbias.engine.prove.kernel import entries
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.chance.draws import Root
from jaxbias.engine.prove.kernel.chance.expectation import Expectation
from jaxbias.engine.prove.kernel.conditions import all_of, compare, need
from jaxbias.engine.prove.kernel.entries import Partial, as_partial
from jaxbias.engine.prove.kernel.kinks import where
from jaxbias.engine.prove.kernel.opaque import definedness
from jaxbias.engine.prove.kernel.reasoning import Reasoner
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import ONE, ZERO, Value, divide


def exact_statistic(
    claim: Claim, draws: dict[str, Partial], side: str, root: Root, region: Region, reasoner: Reasoner
) -> Partial:
    """Of one entry of `observed` or of a random `formula`. `draws` has each of `claim.drawn` there."""
    drawn: Any = draws[side]
    if bound := claim.relation.of_a_draw:
        excess, allowed = (
            bound.excess(drawn, draws["formula"]),
            bound.allowed({"predicted": draws["formula"]}, 0),
        )
        drawn = entries.as_number(entries.comparison("<=")(excess, allowed))
    event = as_partial(draws.get("given", True))
    drawn, expectation = as_partial(entries.select(event, drawn, ZERO)), Expectation(root, reasoner)
    chance = expectation.of(where(event.value, ONE, ZERO), region)

    def moment(order: int) -> Value:
        return divide(expectation.of(drawn.value**order, region), chance)

    if (value := (claim.statistic or Mean()).from_moments(moment)) is None:
        raise NoRule(f"a {claim.statistic}. State it as a bound with probability=")
    needs = [
        drawn.needs,
        need(compare(chance, ">"), "is given an event whose chance is 0", None),
        need(all_of([*expectation.needs, definedness(value)]), "has no finite mean", None),
    ]
    return Partial(value, all_of(needs))
