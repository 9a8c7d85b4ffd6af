"""A folder of audits, each the baseline of the next. A run appears in it whole or not at all."""

import re
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from jaxbias.errors import InputError
from jaxbias.recsys.audit.baseline import Baseline, read_baseline
from jaxbias.recsys.audit.windows import UNIT_HOURS

# The same export again within this time, or within half a window, is the same job run twice. Later it is stale.
SAME_JOB = timedelta(hours=12)
_RUN = re.compile(r"(\d{6})-\d{4}-\d\d-\d\d")


class History:
    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"the history {folder} must be a folder")
        self._folder = folder
        self._runs = sorted(path for path in folder.glob("*") if _RUN.fullmatch(path.name))

    def baseline_for(self, end: int) -> tuple[Baseline | None, bool]:
        """For an export that ends at this moment. Also whether that was audited a short while ago."""
        is_repeat = False
        for folder in reversed(self._runs):
            baseline = read_baseline(folder)
            if baseline.end != end:
                return baseline, is_repeat
            age = datetime.now(UTC) - datetime.fromisoformat(baseline.results["provenance"]["created"])
            if age > min(SAME_JOB, timedelta(hours=UNIT_HOURS.get(str(baseline.window), 24) / 2)):
                return baseline, False
            is_repeat = True
        return None, is_repeat

    def next_folder(self) -> Path:
        """It also clears away what a crash left a while ago."""
        for left in self._folder.glob(".unfinished-*"):
            if time.time() - left.stat().st_mtime > SAME_JOB.total_seconds():
                shutil.rmtree(left, ignore_errors=True)
        number = int(self._runs[-1].name[:6]) + 1 if self._runs else 1
        return self._folder / f"{number:06}-{datetime.now(UTC):%Y-%m-%d}"
