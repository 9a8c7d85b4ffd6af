"""A page as self-contained HTML."""

import base64
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from jaxbias.engine.claims.mathematics import as_mathml, pieces
from jaxbias.report.page import Page, Typeset

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxbias.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def to_html(
    page: Page, svgs: Mapping[str, bytes], stems: Mapping[str, str], *, fragment: bool = False
) -> str:
    """`svgs` has the figures, and `stems` their files. A fragment is for a notebook: it has no head or links."""
    return _TEMPLATES.get_template("body.html" if fragment else "page.html").render(
        page=page,
        fragment=fragment,
        shown=_shown,
        image=lambda plot: base64.b64encode(_shortened(svgs[plot.name])).decode(),
        file=lambda plot: f"figures/{quote(stems[plot.name])}.pdf",
    )


def _shown(text: Any) -> Any:
    if not isinstance(text, Typeset):
        return text
    return Markup().join(
        Markup(as_mathml(piece.latex)) if piece.latex else piece.text for piece in pieces(text)
    )


def _shortened(svg: bytes) -> bytes:
    """A hundredth of a point is finer than any screen."""
    return re.sub(rb' d="[^"]*"', lambda path: re.sub(rb"(\.\d\d)\d+|\s+(?=\s)", rb"\1", path[0]), svg)
