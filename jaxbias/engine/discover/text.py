"""A SymPy formula as Python to paste, as LaTeX, as numbers, and as a claim's function."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import jax.numpy as jnp
import jax.scipy.special
import numpy as np
import scipy.special
import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import precedence
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter


class Feature(sympy.Symbol):
    """A number that is made from a parameter, such as `v.sum()`. Its name is its Python."""

    parameter: str
    latex: str

    @classmethod
    def of(
        cls, parameter: str, python: str = "{}", latex: str = "{}", *, positive: bool = False
    ) -> "Feature":
        """Each text has {} for the parameter."""
        own = cls(python.replace("{}", parameter), **{"positive" if positive else "real": True})
        own.parameter, own.latex = parameter, latex.replace("{}", _as_latex(parameter))
        return own

    def _latex(self, _printer: Any, **_: Any) -> str:
        return self.latex


def _as_latex(name: str) -> str:
    """A Greek letter's name is that letter, and another word is upright."""
    written = sympy.latex(sympy.Symbol(name))
    is_a_word = not written.startswith("\\") and len(name.partition("_")[0].rstrip("0123456789")) > 1
    return r"\mathrm{" + name.replace("_", r"\_") + "}" if is_a_word else written


class Phi(sympy.Function):
    """The normal distribution function."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\Phi{f'^{{{exp}}}' * bool(exp)}\left({printer.doprint(self.args[0])}\right)"


class _PositiveFirst(Printer):
    """1 − x in place of −x + 1."""

    def _as_ordered_terms(self, expr: Any, order: Any = None) -> list[Any]:
        terms = super()._as_ordered_terms(expr, order)
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


class _Latex(_PositiveFirst, LatexPrinter):
    pass


class _Python(_PositiveFirst, StrPrinter):
    _NAMES: Mapping[str, str] = {
        "Abs": "abs",
        "Phi": "jax.scipy.special.ndtr",
        **{name: f"jnp.arc{name[1:]}" for name in ("asin", "acos", "atan")},
    }

    def _print_Function(self, call: Any) -> str:
        name = type(call).__name__
        return f"{self._NAMES.get(name, f'jnp.{name}')}({self.stringify(call.args, ', ')})"

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        """JAX refuses a negative power of a whole number."""
        if power.exp.could_extract_minus_sign():
            return f"1/{self.parenthesize(power.base**-power.exp, precedence(power) - 1)}"
        return (
            f"jnp.sqrt({self._print(power.base)})" if power.exp == sympy.S.Half else super()._print_Pow(power)
        )

    def _print_Piecewise(self, cases: Any) -> str:
        (first, condition), *rest = cases.args
        return f"jnp.where({self.stringify([condition, first, sympy.Piecewise(*rest)], ', ')})"

    def _print_Relational(self, relation: Any) -> str:
        return f"{self._print(relation.lhs)} {relation.rel_op} {self._print(relation.rhs)}"

    def _print_Float(self, number: Any) -> str:
        return f"{float(number):.14g}"

    def _print_Pi(self, _: Any) -> str:
        return "jnp.pi"

    def _print_Exp1(self, _: Any) -> str:
        return "jnp.exp(1)"


def as_python(formula: sympy.Basic) -> str:
    return _Python().doprint(formula)


def as_latex(formula: sympy.Basic) -> str:
    if isinstance(formula, sympy.Piecewise):
        (first, condition), *rest = formula.args
        where = rf",\ \text{{and }} {as_latex(first)} \text{{ at }} {as_latex(condition)}"
        return as_latex(sympy.Piecewise(*rest)) + where
    return _Latex({"inv_trig_style": "full"}).doprint(formula)


def as_lambda(formula: sympy.Basic, parameters: Collection[str], python: str | None = None) -> str:
    used = {symbol.parameter for symbol in formula.atoms(Feature)}
    return (
        f"lambda {', '.join(name for name in parameters if name in used)}".rstrip()
        + f": {python or as_python(formula)}"
    )


def as_function(text: str) -> Callable[..., Any]:
    """From the very text that is offered, so that the verdict is the one that it gets when it is pasted."""
    return eval(text, {"jax": jax, "jnp": jnp})


def evaluated(formula: sympy.Basic, values: Mapping[Any, np.ndarray]) -> np.ndarray:
    if formula.has(sympy.zoo, sympy.nan):
        return np.array(np.nan)
    function = sympy.lambdify(
        list(values), formula, [{"Phi": scipy.special.ndtr}, "numpy"], dummify=True, docstring_limit=0
    )
    with np.errstate(all="ignore"):
        return np.asarray(function(*values.values()))
