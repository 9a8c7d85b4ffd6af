"""Finding claims: in installed catalogues, by id or prefix, and in users' files."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import jax

from jaxbias.engine.claims.claim import Claim
from jaxbias.errors import InputError, suggest, summarise
from jaxbias.runtime.user_files import run_file

ENTRY_POINT_GROUP = "jaxbias.claims"

Target = Claim | str | os.PathLike[str]


@dataclass(frozen=True)
class Found:
    claim: Claim
    target: str | None = None
    """What names the claim on the command line. None for one that exists only in a program."""
    file: Path | None = None


def select(targets: Iterable[Target | Iterable[Target]]) -> list[Found]:
    """The claims that the targets name, each once, and those of a proposition together. No target names all."""
    files: dict[Path, list[Claim]] = {}
    targets = list(targets)
    found = [found for target in targets for found in _resolve(target, files)] if targets else installed()
    if not found:
        raise InputError("there is no claim to check")
    unique = list({item.claim: item for item in found}.values())
    _refuse_repeats([item.claim for item in unique], "these targets")
    order = list(dict.fromkeys(item.claim.proposition for item in unique))
    return sorted(unique, key=lambda item: order.index(item.claim.proposition))


def select_one(target: Target, suits: Callable[[Claim], bool] = lambda _: True) -> Found:
    """One claim. An id that also has parts stands for itself, and a file for its only claim that `suits`."""
    found = select([target])
    exact = [item for item in found if item.claim.id == target] or [
        item for item in found if suits(item.claim)
    ]
    if len(exact or found) > 1:
        names = ", ".join(str(item.target) for item in found[:6]) + (", …" if len(found) > 6 else "")
        raise InputError(f"{target} names {len(found)} claims, and one is needed: {names}")
    return (exact or found)[0]


def installed() -> list[Found]:
    claims = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            with jax.enable_x64(True):
                loaded = entry.load()
        except Exception as error:
            raise InputError(
                f"the installed catalogue {entry.value} failed to load: {summarise(error)}"
            ) from error
        claims += _claims_in(vars(loaded) if isinstance(loaded, ModuleType) else {entry.name: loaded})
    _refuse_repeats(claims, "the installed catalogues")
    return [Found(claim, claim.id) for claim in claims]


def load_file(path: Path) -> list[Claim]:
    """Run a file as a module, under float64 so that its constants are exact, and collect its claims."""
    if not path.is_file():
        raise InputError(
            f"{path} {'is a folder, not a file of claims' if path.is_dir() else 'does not exist'}"
        )
    with jax.enable_x64(True):
        module = run_file(path, "claims")
    claims = _claims_in(vars(module))
    if not claims:
        raise InputError(f"{path} holds no claim. Assign one at module level: mine = jb.Claim(...)")
    _refuse_repeats(claims, str(path))
    return claims


def _resolve(target: Any, files: dict[Path, list[Claim]]) -> list[Found]:
    if isinstance(target, Claim):
        return [Found(target)]
    if not isinstance(target, str | os.PathLike):
        if not isinstance(target, Iterable):
            raise InputError(f"{target!r} is not a Claim, an id or a file")
        return [found for item in target for found in _resolve(item, files)]
    text = os.fspath(target)
    name, picks_one, wanted = text.partition("::")
    if not (picks_one or isinstance(target, os.PathLike) or name.lower().endswith(".py") or os.sep in name):
        return _matching(installed(), text, " `jaxbias list` shows them all.")
    path = Path(name).expanduser()
    if path.resolve() not in files:
        files[path.resolve()] = load_file(path)
    found = [Found(claim, f"{name}::{claim.id}", path) for claim in files[path.resolve()]]
    if not picks_one:
        return found
    return [item for item in found if item.claim.id == wanted] or _matching(
        found, wanted, f" It is not in {name}."
    )


def _matching(found: list[Found], wanted: str, hint: str) -> list[Found]:
    """Claims with this id or under it. Failing that, those whose id begins with it."""
    ids = [item.claim.id for item in found]
    matches = [item for item in found if f"{item.claim.id}.".startswith(f"{wanted.rstrip('.')}.")]
    matches = matches or [item for item in found if wanted and item.claim.id.startswith(wanted)]
    if not matches:
        prefixes = {id.rsplit(".", depth)[0] for id in ids for depth in range(3)}
        raise InputError(f"no claim has the id `{wanted}`.{suggest(wanted, prefixes)}{hint}")
    return matches


def _claims_in(namespace: Mapping[str, Any]) -> list[Claim]:
    groups = (value if isinstance(value, list | tuple) else [value] for value in namespace.values())
    return list(dict.fromkeys(item for group in groups for item in group if isinstance(item, Claim)))


def _refuse_repeats(claims: list[Claim], where: str) -> None:
    for id, count in Counter(claim.id for claim in claims).items():
        if count > 1:
            raise InputError(
                f"the id `{id}` is repeated: {count} claims in {where} have it. Give each its own"
            )
