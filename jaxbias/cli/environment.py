"""What the command sets for its libraries. It goes through the environment, so that they need not be imported yet."""

import contextlib
import gc
import glob
import io
import os
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import platformdirs

from jaxbias.errors import printable

# Imports, tracing and drawing make millions of small objects. At Python's 700, collecting takes a tenth of the run.
OBJECTS_BETWEEN_COLLECTIONS = 200_000
_UNREADABLE = r"Error reading persistent compilation cache entry for '(.*?)'"


def prepare() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has σ
    _use_compilation_cache()
    _spell_out_control_codes()
    os.environ.setdefault(
        "HF_HUB_DISABLE_PROGRESS_BARS", "1"
    )  # They would write over ours, which shows downloads.
    os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")  # Only a debugger of XLA reads them.
    # Small work in float64 goes to the CPU. The first platform stays the default.
    if (platforms := os.environ.get("JAX_PLATFORMS")) and "cpu" not in platforms.split(","):
        os.environ["JAX_PLATFORMS"] = f"{platforms},cpu"


def _spell_out_control_codes() -> None:
    """A library's warning may quote a user's text, as matplotlib's does of a character that it cannot draw."""
    plain = warnings.formatwarning
    warnings.formatwarning = lambda *parts, **more: printable(plain(*parts, **more))


def _use_compilation_cache() -> None:
    """A user's own settings win."""
    with contextlib.suppress(OSError):
        # Compiled programs are code, so only their owner may write there.
        folder = platformdirs.user_cache_path("jaxbias")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if chosen := os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        _replace_damaged_entries(Path(chosen))


def _replace_damaged_entries(folder: Path) -> None:
    """JAX warns of an entry that it cannot read, compiles again, and then keeps the damaged one."""
    show = warnings.showwarning

    def remove_or_show(message: Warning | str, *where: Any, **more: Any) -> None:
        if not (unreadable := re.match(_UNREADABLE, str(message))):
            return show(message, *where, **more)
        # The warning names the function and not the entry, so the function's other entries go too.
        for entry in folder.glob(f"{glob.escape(unreadable[1])}-*-cache"):
            with contextlib.suppress(OSError):
                entry.unlink()

    warnings.filterwarnings("always", _UNREADABLE)
    warnings.showwarning = remove_or_show
