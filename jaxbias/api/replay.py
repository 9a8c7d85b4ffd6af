"""The commands that repeat a claim's run, or its counterexample alone."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.catalogue import Found
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.verify.confirming import isolate
from jaxbias.runtime.settings import DEFAULT_DRAWS, Settings


@dataclass(frozen=True)
class Replay:
    found: Found
    settings: Settings
    over: Mapping[str, Any]
    thorough: bool = False
    verb: str = "verify"

    def whole(self) -> str:
        return self._command(
            {name: given for name, given in self.over.items() if name in self.found.claim.over}
        )

    def counterexample(self, claim: Claim, point: Mapping[str, Any], witness: Mapping[str, Any]) -> str:
        """`claim` has the axes that were run."""
        along = claim.relation.along
        if claim.relation.held_against == "rate":
            # The whole line shows it, as the run had it.
            line = [along, *claim.coupled]
            pinned = {name: value for name, value in point.items() if name not in line}
            return self._command(pinned | {name: self.over[name] for name in self.over if name in line})
        return self._command(
            {**point, **({along: isolate(claim, point, witness)[along]} if along else {})}, thorough=False
        )

    def _command(self, over: Mapping[str, Any], *, thorough: bool | None = None) -> str:
        options: dict[str, Any] = {"seed": self.settings.seed}
        if self.verb == "verify":
            options["precision"] = self.settings.precision
        if self.settings.draws != DEFAULT_DRAWS:
            options["draws"] = self.settings.draws
        thorough = self.thorough if thorough is None else thorough
        texts = {
            name: given.as_text() if isinstance(given, Axis) else _as_text(given)
            for name, given in over.items()
        }
        if self.found.target is None or None in texts.values():
            said = {
                name: texts[name] or given if isinstance(given, Axis) else given
                for name, given in over.items()
            }
            options |= ({"over": said} if over else {}) | ({"thorough": True} if thorough else {})
            subject = repr(self.found.target) if self.found.target else "claim"
            return f"jb.{self.verb}({subject}, {', '.join(f'{name}={value!r}' for name, value in options.items())})"
        words = ["jaxbias", self.verb, self.found.target]
        words += [word for name, value in options.items() for word in (f"--{name}", str(value))]
        words += [word for name, text in texts.items() for word in ("--set", f"{name}={text}")]
        return shlex.join(words + ["--thorough"] * thorough)


def _as_text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    return json.dumps(value, separators=(",", ":")) if isinstance(value, list | tuple) else str(value)
