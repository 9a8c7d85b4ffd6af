"""A page as self-contained HTML."""

import base64
from collections.abc import Mapping

import jinja2

from jaxbias.report.page import Page

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxbias.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def to_html(page: Page, svgs: Mapping[str, bytes], *, fragment: bool = False) -> str:
    """`svgs` has the figures by name. A fragment is for a notebook, and has no head or links."""
    images = {name: base64.b64encode(svg).decode() for name, svg in svgs.items()}
    template = _TEMPLATES.get_template("body.html" if fragment else "page.html")
    return template.render(page=page, images=images, fragment=fragment)
