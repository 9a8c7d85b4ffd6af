"""A true claim beside a near miss that is false."""

import jaxbias as jb


def pair(id, statement, over, observed, true, false, *, over_false=None, observed_false=None, **options):
    """The near miss has the relation `false`, and perhaps another domain or another observed value."""
    return [
        jb.Claim(f"{id}.true", statement, over, observed, true, **options),
        jb.Claim(
            f"{id}.false",
            f"A near miss of: {statement}",
            over | (over_false or {}),
            observed_false or observed,
            false or true,
            expect="refuted",
            **options,
        ),
    ]
