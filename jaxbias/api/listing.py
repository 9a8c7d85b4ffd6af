"""Claims described without being run, for `list` and `show`."""

import inspect
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from jaxbias.api.outcome import Outcome
from jaxbias.engine.claims.catalogue import Target, select
from jaxbias.report.page import Cell, Page, Section, Table, Typeset
from jaxbias.report.verdicts_page import claim_facts
from jaxbias.runtime.settings import default_precision
from jaxbias.runtime.wording import counted
from jaxbias.store.provenance import provenance


class Listing(Outcome):
    _command = "list"

    def __init__(self, targets: Iterable[Target]) -> None:
        found = select(targets)
        self.claims = [item.claim for item in found]
        self._provenance = provenance(
            precision=default_precision(), inputs=[item.file for item in found if item.file]
        )

    def _results(self) -> dict[str, Any]:
        return {"claims": [claim.describe() | {"notes": claim.notes} for claim in self.claims]}

    def _page(self) -> Page:
        rows: list[list[Cell | str]] = []
        for own, claims in groupby(self.claims, lambda claim: claim.proposition):
            if own or rows:
                rows.append(
                    [
                        Cell(own.title if own else "Other claims", tone="heading"),
                        "",
                        Typeset(own.meaning if own else ""),
                    ]
                )
            rows += [
                [claim.id, Cell(claim.expect, tone=claim.expect), Typeset(claim.statement)]
                for claim in claims
            ]
        sections = [
            Section(
                title=claim.id,
                badge=Cell(f"expected: {claim.expect}", tone=claim.expect),
                paragraphs=[Typeset(claim.statement)],
                facts=claim_facts(claim),
                notes=claim.notes and inspect.cleandoc(claim.notes),
            )
            for claim in self.claims
        ]
        return Page(
            title="Claims",
            summary=[f"{counted(len(self.claims), 'claim')}."],
            table=Table(["Claim", "Expected", "Statement"], rows),
            sections=sections,
            provenance=self._provenance,
        )
