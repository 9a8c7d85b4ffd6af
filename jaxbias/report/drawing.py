"""A figure is laid out once, as a list of strokes, which each file format then only has to write."""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Transform

from jaxbias.report.page import Plot
from jaxbias.report.style import STYLE, symbol_of

FORMATS = ("svg", "pdf")
POINTS_AN_INCH = 72


def render(plot: Plot, formats: Sequence[str]) -> dict[str, bytes]:
    """The figure in each format, leaving the user's matplotlib settings as they were."""
    images = {}
    with matplotlib.rc_context(STYLE), np.errstate(all="ignore"):
        figure = plot.draw()
        for text in figure.findobj(Text) if any("$" in label for label in plot.typeset) else ():
            if any(
                "$" in part and part in text.get_text()
                for label in plot.typeset
                for part in (label, symbol_of(label))
            ):
                text.set_parse_math(True)
        sheet = _with_outlines(figure) if _has_pixels(figure) else _laid_out(figure)
        for format in formats:
            buffer = io.BytesIO()
            sheet.savefig(
                buffer, format=format, metadata={"Date" if format == "svg" else "CreationDate": None}
            )
            images[format] = buffer.getvalue()
    return images


def drawn(plot: Plot) -> Plot:
    """With its images in place of its function, so that it can be pickled."""
    return replace(plot, draw=Figure, plainly=None, typeset=(), images=render(plot, FORMATS))


def _has_pixels(figure: Figure) -> bool:
    """Very many shapes are drawn as pixels, which only a format's own renderer can do."""
    return any(
        artist.get_rasterized() for panel in figure.axes for artist in (*panel.collections, *panel.lines)
    )


def _with_outlines(figure: Figure) -> Figure:
    for text in figure.findobj(Text):
        text.set_path_effects([Normal()])
    return figure


def _laid_out(figure: Figure) -> Figure:
    figure.set_dpi(POINTS_AN_INCH)
    figure.draw(strokes := _Strokes(*figure.bbox.size))
    sheet = Figure(tuple(figure.get_size_inches()), frameon=False)
    sheet.add_artist(_Replay(strokes))
    return sheet


class _Strokes(RendererBase):
    """Text becomes outlines: journals refuse Type 3 fonts, and subsetting TrueType would double the time."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__()
        self._size = width, height
        self.calls: list[tuple[str, GraphicsContextBase, tuple[Any, ...]]] = []

    def draw_path(self, gc: GraphicsContextBase, *arguments: Any, **named: Any) -> None:
        self._keep("draw_path", gc, *arguments, *named.values())

    def draw_markers(self, gc: GraphicsContextBase, *arguments: Any) -> None:
        self._keep("draw_markers", gc, *arguments)

    def draw_image(self, gc: GraphicsContextBase, *arguments: Any) -> None:
        self._keep("draw_image", gc, *arguments)

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        place = (
            Affine2D()
            .scale(prop.get_size_in_points() / text_to_path.FONT_SCALE)
            .rotate_deg(angle)
            .translate(x, y)
        )
        gc.set_linewidth(0.0)
        self._keep("draw_path", gc, _outline(s, _face(prop), ismath), place, gc.get_rgb())

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        return _extent(s, _face(prop), ismath)

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self._size

    def flipy(self) -> bool:
        return False

    def option_scale_image(self) -> bool:
        return True

    def option_image_nocomposite(self) -> bool:
        return True

    def _keep(self, method: str, gc: GraphicsContextBase, *arguments: Any) -> None:
        # An artist goes on changing its pen and its transforms after a stroke.
        (pen := GraphicsContextBase()).copy_properties(gc)
        self.calls.append(
            (method, pen, tuple(one.frozen() if isinstance(one, Transform) else one for one in arguments))
        )


class _Replay(Artist):
    def __init__(self, strokes: _Strokes) -> None:
        super().__init__()
        self._calls = strokes.calls

    def draw(self, renderer: RendererBase) -> None:
        for method, pen, arguments in self._calls:
            (own := renderer.new_gc()).copy_properties(pen)
            getattr(renderer, method)(own, *arguments)


Face = tuple[Any, ...]


def _face(font: FontProperties) -> Face:
    return (
        tuple(font.get_family()),
        font.get_style(),
        font.get_variant(),
        font.get_weight(),
        font.get_stretch(),
        font.get_size(),
    )


def _font(face: Face) -> FontProperties:
    family, style, variant, weight, stretch, size = face
    return FontProperties(
        family=list(family), style=style, variant=variant, weight=weight, stretch=stretch, size=size
    )


@lru_cache(4096)
def _outline(text: str, face: Face, ismath: bool) -> Path:
    vertices, codes = text_to_path.get_text_path(_font(face), text, ismath)
    return Path(vertices, codes)


@lru_cache(4096)
def _extent(text: str, face: Face, ismath: bool) -> tuple[float, float, float]:
    return text_to_path.get_text_width_height_descent(text, _font(face), ismath)
