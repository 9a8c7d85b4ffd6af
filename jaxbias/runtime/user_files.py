"""Running a Python file that a user names."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxbias.errors import InputError, suggest, summarise, users_line
from jaxbias.runtime.siblings import Siblings


def run_file(path: Path, kind: str) -> ModuleType:
    module = ModuleType(f"_jaxbias_{kind}_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    Siblings(path.parent).adopt(module)
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{users_line(error) or path}: {summarise(error)}") from error
    return module


def names_python(target: Any) -> bool:
    """Whether it is FILE.py::NAME, or a FILE.py that lacks its name."""
    return isinstance(target, str) and target.partition("::")[0].endswith(".py")


def load_named(target: str) -> tuple[Path, Any]:
    """The file, and the object in it."""
    file, _, name = target.partition("::")
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if not name:
        raise InputError(f"say what to take from {file}, as {file}::NAME")
    names = vars(run_file(path, "given"))
    if name not in names:
        raise InputError(f"{path} has no `{name}`.{suggest(name, names)}")
    return path, names[name]
