"""`jaxbias verify`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jaxbias.cli import hosts, options
from jaxbias.cli.terminal import Terminal, terminal
from jaxbias.errors import InputError

if TYPE_CHECKING:
    from jaxbias.engine.falsify.result import SearchResult
    from jaxbias.engine.verify.result import ClaimResult
    from jaxbias.runtime.settings import Settings

# Tracing holds the interpreter's lock, so more threads than this add memory and little speed.
THREADS = 3


def command(
    targets: options.Targets = None,
    assignments: options.Set = None,
    seed: options.Seed = 0,
    precision: options.Precision = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Use grids with some 64 times the points.")
    ] = False,
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="The most draws at a point. By default, 2^24.")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Run again whenever the file, or one that it reads, is saved.")
    ] = False,
    json: options.Json = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
) -> None:
    """Hold claims against their mechanisms, and write a report."""
    cluster = hosts.Cluster(coordinator, processes, process_id)
    run = partial(_run, targets, assignments, seed, precision, thorough, draws, json, cluster, resume)
    if not watch:
        return run(out, overwrite)
    with terminal(json=json, out=out, overwrite=overwrite):
        from jaxbias.cli import watching
        from jaxbias.store.runs import new_folder

        names = (target.partition("::")[0] for target in targets or [])
        files = [Path(name).expanduser() for name in names if name.lower().endswith(".py")]
        if resume or cluster != hosts.Cluster():
            raise InputError(
                "--watch starts each run afresh and on one host, so it takes no --resume or --coordinator"
            )
        if not files:
            raise InputError("--watch needs a file of claims, as in: jaxbias verify --watch mine.py")
        if missing := next((file for file in files if not file.is_file()), None):
            raise InputError(f"{missing} does not exist")
    watching.watch(files, partial(run, out or new_folder("verify"), True), _rehearse)


def _rehearse() -> None:
    """Claims of each common kind, so that what any claim needs is imported and traced."""
    import jax

    import jaxbias as jb
    from jaxbias.report import html, verdict_conclusions, verdicts_page  # noqa: F401

    over = {"x": jb.Range(0.0, 1.0), "y": jb.Range(0.0, 1.0)}
    jb.verify(
        jb.Claim("true", "", over, lambda x, y: jax.numpy.exp(x * y), jb.at_least(lambda x, y: x * y)),
        jb.Claim("false", "", over, lambda x, y: x + y, jb.at_most(1.5)),
        jb.Claim(
            "random", "", over, lambda x, y, key: x + y * jax.random.normal(key), jb.equals(lambda x: x)
        ),
        draws=2**12,
    )


def _run(
    targets: list[str] | None,
    assignments: list[str] | None,
    seed: int,
    precision: str | None,
    thorough: bool,
    draws: int | None,
    json: bool,
    cluster: hosts.Cluster,
    resume: bool,
    out: Path | None,
    overwrite: bool,
) -> None:
    with terminal(json=json, out=out, overwrite=overwrite, cluster=cluster) as screen:
        from jaxbias.api.verification import run_verification
        from jaxbias.engine.claims.overrides import parse_assignments
        from jaxbias.report.verdict_conclusions import conclude_checks
        from jaxbias.runtime.settings import DEFAULT_DRAWS, Settings, default_precision

        over = parse_assignments(assignments or [], "--set")
        settings = Settings(
            seed=seed,
            precision=precision or default_precision(),
            draws=DEFAULT_DRAWS if draws is None else draws,
        )
        verification = run_verification(
            targets or [],
            over,
            settings,
            thorough=thorough,
            progress=screen.progress,
            checkpoint=screen.unfinished("verify", resume=resume),
            resume=resume,
            threads=THREADS,
            on_result=lambda result: announce(screen, result, alone=bool(targets)),
        )
        screen.conclude(conclude_checks(list(verification)))
        describe_run(screen, settings)
        screen.finish(verification)


def announce(screen: Terminal, result: "ClaimResult | SearchResult", *, alone: bool = False) -> None:
    """`alone` is for claims that the user has named, of which even one that holds gets a second line."""
    from jaxbias.report.verdict_conclusions import tone_of
    from jaxbias.runtime.wording import counted

    claim = result.claim
    screen.heading(claim.proposition.title if claim.proposition else None)
    remark = (
        "  as expected" * (claim.expect != "holds") if result.as_expected else f"  EXPECTED {claim.expect}"
    )
    if proof := getattr(result, "proof", None):
        remark += "  and proved" if proof["verdict"] == "proved" else f"  but `prove` says {proof['verdict']}"
    size = f"{counted(result.points, 'point'):>16} {result.seconds:5.1f} s"
    screen.detail((f"{result.verdict:<12}", tone_of(result)), f" {claim.id:<42} {size}{remark}")
    if result.verdict != "holds":
        screen.detail(f"{'':<13}{result.reason} {result.strength or ''}".rstrip())
    elif alone:
        screen.detail(f"{'':<13}{result.strength}")
    for warning in claim.warnings:
        screen.detail((f"{'warning':<12}", "inconclusive"), f" {warning}")


def describe_run(screen: Terminal, settings: "Settings") -> None:
    from jaxbias.store.provenance import device_name

    screen.say(f"Ran in {settings.precision} on {device_name()}, with seed {settings.seed}.")
