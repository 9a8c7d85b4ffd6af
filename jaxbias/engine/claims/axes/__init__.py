"""The axes that a claim ranges over."""

from jaxbias.engine.claims.axes.base import Axis, Shape, name_number
from jaxbias.engine.claims.axes.choice import Choice
from jaxbias.engine.claims.axes.regions import Box, Simplex
from jaxbias.engine.claims.axes.scalars import Integers, Range
from jaxbias.engine.claims.axes.seeds import Seeds
from jaxbias.engine.claims.axes.vectors import VectorAxis

__all__ = [
    "Axis",
    "Box",
    "Choice",
    "Integers",
    "Range",
    "Seeds",
    "Shape",
    "Simplex",
    "VectorAxis",
    "name_number",
]
