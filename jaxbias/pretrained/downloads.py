"""The hub's progress, told to ours in place of a bar of its own."""

import io
from collections.abc import Callable
from typing import Any

from tqdm import tqdm


def reporting_to(progress: Callable[[float], None]) -> Any:
    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_arguments: Any, **_options: Any) -> None:
            if self.total:
                progress(min(self.n / self.total, 1.0))

    return Bar
