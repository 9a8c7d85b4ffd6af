"""Users' functions, called with the parameters that they name."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from jaxbias.errors import InputError, is_users_file, suggest

KEY = "key"


class ByName:
    """A function of some of a claim's parameters. A constant stands for a function of none."""

    def __init__(
        self, function: Callable[..., Any] | Any, role: str, axes: Collection[str], given_at: str | None
    ) -> None:
        """`given_at` is the line to blame for a constant, or for a function that is not the user's own."""
        self.role, self._given_at = role, given_at
        self.function = function if callable(function) else lambda: function
        try:
            parameters = list(inspect.signature(self.function).parameters.values())
        except ValueError as error:
            raise InputError(f"the parameters of {role} have no names: wrap it in a lambda") from error
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        for parameter in named:
            _check_known(parameter, role, axes)
        passed = [p for p in named if p.name in axes or (p.name == KEY and role == "observed")]
        self._positional = [p.name for p in passed if p.kind is p.POSITIONAL_ONLY]
        self.names = [p.name for p in passed]
        self.defaults = {p.name: p.default for p in named if p not in passed}
        if any(p.kind is p.VAR_KEYWORD for p in parameters):
            self.names += [name for name in axes if name not in self.names]

    def __call__(self, point: Mapping[str, Any]) -> Any:
        keywords = {name: point[name] for name in self.names if name not in self._positional}
        return self.function(*(point[name] for name in self._positional), **keywords)

    @property
    def line(self) -> str | None:
        """`file:line` of the definition, where there is one."""
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        own = code is not None and is_users_file(code.co_filename)
        return f"{code.co_filename}:{code.co_firstlineno}" if code and own else self._given_at


def _check_known(parameter: inspect.Parameter, role: str, axes: Collection[str]) -> None:
    name = parameter.name
    if name in axes or parameter.default is not parameter.empty or (name, role) == (KEY, "observed"):
        return
    if name == KEY:
        raise InputError(
            f"{role} names `key`, but only observed may be random. For one key a point, use Seeds"
        )
    raise InputError(
        f"{role} names the parameter `{name}`, which is not in `over` ({', '.join(axes) or 'empty'})."
        + (suggest(name, axes) or " Add an axis for it.")
    )
