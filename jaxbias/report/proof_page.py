"""The report of `prove`."""

from collections.abc import Mapping, Sequence
from functools import partial

from jaxbias.engine.prove.result import ProofResult
from jaxbias.report.page import Cell, Page, Plot, Section, Table, Typeset
from jaxbias.report.verdict_conclusions import conclude_proofs, tone_of
from jaxbias.store.provenance import Provenance

TRUSTED = (
    "JAX's tracing, our reading of it, the rules in jaxbias.engine.prove.kernel, FLINT, and IEEE arithmetic"
)


def proof_page(
    results: Sequence[ProofResult], commands: Sequence[Mapping[str, str]], provenance: Provenance
) -> Page:
    rows: list[list[Cell | str]] = [
        [
            Cell(result.claim.id, link=f"claim-{number}"),
            Cell(result.verdict, tone=tone_of(result)),
            result.method or "",
            f"{result.seconds:.1f}",
        ]
        for number, result in enumerate(results)
    ]
    return Page(
        title="Proofs",
        conclusion=conclude_proofs(results),
        table=Table(["Claim", "Verdict", "By", "Seconds"], rows),
        sections=[_section(number, result, commands[number]) for number, result in enumerate(results)],
        provenance=provenance,
    )


def _section(number: int, result: ProofResult, commands: Mapping[str, str]) -> Section:
    claim, relation = result.claim, result.claim.relation
    stated = [
        f"{name} = {value:g}" for name, value in (("rtol", relation.rtol), ("atol", relation.atol)) if value
    ]
    facts = {
        "Relation": f"{claim.subject} {relation}, with {' and '.join(stated) or 'no tolerance'}",
        **{f"For {name}": extent for name, extent in result.domain.items()},
        **({"Where": f"assume is met ({claim.functions['assume'].line})"} if claim.assume else {}),
        **({"Proved": result.proved_statement, "Trusted": TRUSTED} if result.proved_statement else {}),
    }
    steps: list[list[Cell | str]] = [[str(at), step] for at, step in enumerate(result.steps, 1)]
    return Section(
        title=claim.id,
        anchor=f"claim-{number}",
        badge=Cell(result.verdict, tone=tone_of(result)),
        paragraphs=[Typeset(claim.statement), result.reason, *claim.warnings],
        table=Table(["Step", "The proof in outline"], steps) if steps else None,
        plots=_plots(result),
        facts=facts,
        commands={key.replace("_", " the ").capitalize(): text for key, text in commands.items()},
        notes=claim.notes,
    )


def _plots(result: ProofResult) -> list[Plot]:
    from jaxbias.report.tiling_figure import draw_tiling

    tiling = result.tiling
    if tiling is None or not tiling.parts.keys() - {"whole"}:
        return []
    caption = f"The boxes into which the proof cut the domain{f', at {tiling.about}' * bool(tiling.about)}."
    caption += " Only the first of them are drawn." * tiling.is_cut_short
    return [Plot(result.claim.id, caption, partial(draw_tiling, tiling))]
