"""The flags for several hosts, and how a command ends when one of them is lost."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

LOST = 3
"""The exit code."""
_WATCHED = "JAXBIAS_WATCHED"

Coordinator = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="For several hosts: where process 0 listens, or `auto` on Slurm or a TPU pod.",
    ),
]
Processes = Annotated[
    int | None, typer.Option(metavar="N", help="For several hosts: how many run this command.")
]
ProcessId = Annotated[
    int | None,
    typer.Option(metavar="I", help="For several hosts: which this is. Process 0 writes the results."),
]


class Cluster(NamedTuple):
    coordinator: str | None = None
    processes: int | None = None
    process_id: int | None = None


@contextlib.contextmanager
def joined(cluster: Cluster) -> Iterator[bool]:
    """Yields whether this process writes the results."""
    if cluster == Cluster():
        yield True
        return
    if _WATCHED not in os.environ:
        raise typer.Exit(_watch())
    threading.Thread(target=_leave_with_watcher, daemon=True).start()
    import jax

    from jaxbias.runtime import hosts

    # Native libraries print to descriptor 1, which belongs to the JSON.
    with os.fdopen(os.dup(1), "w") as stdout, contextlib.redirect_stdout(stdout):
        os.dup2(2, 1)
        try:
            hosts.join(*cluster)
            yield hosts.is_first()
        except jax.errors.JaxRuntimeError as error:
            print(error, file=sys.stderr, flush=True)
            os._exit(LOST)  # an orderly exit would wait for the lost process


def _watch() -> int:
    """JAX aborts a process that loses another. So the work runs in a child, and this one says what happened."""
    command = [sys.executable, "-m", "jaxbias", *sys.argv[1:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {_WATCHED: "1"}) as child:
        code = child.wait()
    if code in (0, 1, 2, 4, 130):
        return code
    was_killed = os.name == "posix" and code == -signal.SIGKILL
    cause = (
        "this process was killed, perhaps for lack of memory"
        if was_killed
        else "another process was lost, or never joined"
    )
    print(
        f"error: {cause}, so this run has ended without a result. "
        "If its folder has a checkpoint, start every process again with --resume",
        file=sys.stderr,
    )
    return LOST


def _leave_with_watcher() -> None:
    os.read(0, 1)
    os._exit(LOST)
