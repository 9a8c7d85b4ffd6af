"""Check theory about bias in transformers against the real mechanism."""

from typing import Any

import lazy_loader

# The names in __init__.pyi load on first use, so that `jaxbias --help` does not wait for JAX.
_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("jaxbias")
    return _load(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
