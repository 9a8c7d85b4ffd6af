"""The axes that a claim ranges over."""

from jaxbias.engine.claims.axes.base import Axis, Shape, name_number
from jaxbias.engine.claims.axes.box import Box
from jaxbias.engine.claims.axes.choice import Choice
from jaxbias.engine.claims.axes.like import Like
from jaxbias.engine.claims.axes.matrices import Orthogonal, PositiveDefinite
from jaxbias.engine.claims.axes.scalars import Integers, Range
from jaxbias.engine.claims.axes.seeds import Seeds
from jaxbias.engine.claims.axes.simplices import Simplex, Stochastic
from jaxbias.engine.claims.axes.sizes import Sizes
from jaxbias.engine.claims.axes.spheres import Ball, Sphere
from jaxbias.engine.claims.axes.vectors import VectorAxis

__all__ = [
    "Axis",
    "Ball",
    "Box",
    "Choice",
    "Integers",
    "Like",
    "Orthogonal",
    "PositiveDefinite",
    "Range",
    "Seeds",
    "Shape",
    "Simplex",
    "Sizes",
    "Sphere",
    "Stochastic",
    "VectorAxis",
    "name_number",
]
