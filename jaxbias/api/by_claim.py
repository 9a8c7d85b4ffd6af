"""What `verify`, `falsify` and `prove` share: choosing the claims, and a result for each of them."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from jaxbias.api.outcome import Outcome
from jaxbias.engine.claims.catalogue import Found, Target, select_one
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.overrides import check_names, with_axes
from jaxbias.engine.claims.relations.unstated import NO_RELATION
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.falsify.result import SearchResult
from jaxbias.engine.judge import RULES
from jaxbias.engine.prove.result import ProofResult
from jaxbias.engine.verify.checking import check
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.errors import InputError, suggest
from jaxbias.report.latex import verdicts_table
from jaxbias.report.page import Plot
from jaxbias.runtime import hosts
from jaxbias.runtime.settings import Settings
from jaxbias.store.checkpoints import RULES_KEY
from jaxbias.store.provenance import Provenance, provenance

Result = TypeVar("Result", ClaimResult, SearchResult, ProofResult)

_WORST_FIRST = ("error", "refuted", "inconclusive", "holds", "proved")


def prepare_claims(
    found: Sequence[Found],
    over: Mapping[str, Any],
    settings: Settings,
    *,
    thorough: bool = False,
    on_grid: bool = True,
    stated: bool = True,
) -> tuple[list[Claim], Provenance]:
    """The claims as they will run, and the provenance. All are held to their limits first.

    Unless they must be `stated`, they may have no relation.
    """
    for claim in (item.claim for item in found if stated and not item.claim.relation.is_stated):
        others = " Or name the others, as in FILE.py::ID" * (len(found) > 1)
        raise InputError(f"{claim.id}: {NO_RELATION}.{others}".rstrip("."))
    check_names(over, [item.claim for item in found])
    claims = [with_axes(item.claim, over, thorough=thorough) for item in found]
    for claim in claims:
        Grid(claim, settings.seed, swept=on_grid)
        _check_labels(claim)
    files = [item.file for item in found if item.file]
    record = provenance(precision=settings.precision, seed=settings.seed, inputs=files)
    hosts.require_same(describe_work(claims, settings, record), "their claims or settings")
    return claims, record


def _check_labels(claim: Claim) -> None:
    """Before the work, since a figure is drawn last."""
    for name, label in claim.labels.items():
        from jaxbias.report.style import why_not_typeset

        if fault := why_not_typeset(label):
            raise InputError(
                f"{claim.id}: the label of `{name}`, {label}, is not mathtext that can be drawn: {fault}"
            )


def one_claim(
    target: Target,
    over: Mapping[str, Any],
    settings: Settings,
    *,
    stated: bool = True,
    suits: Callable[[Claim], bool] = lambda _: True,
) -> tuple[Claim, Provenance]:
    """The claim with its axes replaced, and the provenance of a run on it."""
    (claim,), record = prepare_claims(
        [select_one(target, suits)], over, settings, on_grid=False, stated=stated
    )
    return claim, record


def describe_work(claims: Sequence[Claim], settings: Settings, record: Mapping[str, Any]) -> dict[str, Any]:
    """What a result depends on, down to its last bit."""
    return {
        RULES_KEY: RULES,
        "the claims": [claim.digest() for claim in claims],
        "the claims' files": list(record["inputs"].values()),
        **{f"the {name}": value for name, value in dataclasses.asdict(settings).items()},
        "the devices": record["device"],
        "the version of JAX": record["versions"]["jaxlib"],
    }


class ByClaim(Outcome, Generic[Result]):
    def __init__(self, results: Sequence[Result], record: Provenance) -> None:
        self._by_id: dict[str, Result] = {result.claim.id: result for result in results}
        self._provenance = record

    def __iter__(self) -> Iterator[Result]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def __getitem__(self, id: str) -> Result:
        if id not in self._by_id:
            raise KeyError(f"no claim has the id {id!r}.{suggest(str(id), self._by_id)}")
        return self._by_id[id]

    @property
    def verdict(self) -> str:
        """The worst verdict: error, then refuted, inconclusive, and holds or proved."""
        return min((result.verdict for result in self), key=_WORST_FIRST.index)

    @property
    def ok(self) -> bool:
        """Whether every verdict is the one that its claim expects."""
        return all(result.as_expected for result in self)

    @property
    def reason(self) -> str:
        return self._only.reason

    @property
    def counterexample(self) -> dict[str, Any] | None:
        return self._only.counterexample

    @property
    def witness(self) -> dict[str, Any] | None:
        return self._only.witness

    @property
    def confirmed(self) -> bool | None:
        return self._only.confirmed

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))

    @property
    def _only(self) -> Result:
        if len(self) > 1:
            raise InputError(
                f"this result has {len(self)} claims. Pick one, as in result[{next(iter(self._by_id))!r}]"
            )
        return next(iter(self))

    def _results(self) -> dict[str, Any]:
        return {
            "claims": [
                result.to_dict() | commands for result, commands in zip(self, self._commands(), strict=True)
            ]
        }

    def _files(self) -> dict[str, bytes]:
        return {"verdicts.tex": self._latex_table().encode()}

    def _latex_table(self) -> str:
        return verdicts_table(list(self))

    def _plots_for_a_paper(self) -> dict[str, Callable[[], Plot | None]]:
        """A proof or a search has no curve of its own, so the claim is run on its grid."""
        from jaxbias.report.claim_figure import claim_plot

        settings = Settings(seed=self._provenance["seed"], precision=self._provenance["precision"])

        def plot(claim: Claim) -> Plot | None:
            return claim_plot(check(claim, settings))

        return {id: partial(plot, result.claim) for id, result in self._by_id.items()}

    @abstractmethod
    def _commands(self) -> list[dict[str, str]]: ...
