"""The part of an audit's report that projects concentration forward."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxbias.recsys.audit.projection import ROUNDS
from jaxbias.report.page import Plot, Section, Table
from jaxbias.report.style import ALARM, GREY, panels
from jaxbias.runtime.wording import counted

REGIMES = {
    "kept": "organic events kept, the agent's replaced",
    "fresh": "fresh events each round",
    "accumulated": f"nothing dropped, after {ROUNDS} rounds",
    "sharpened": f"an agent that favours its top choices, after {ROUNDS} rounds",
}


def describe_projection(projection: Mapping[str, Any] | None) -> list[str]:
    if projection is None:
        return []
    regimes = projection["regimes"]
    limits = ", ".join(f"{_share(regimes[name]['largest_share'])} ({name})" for name in list(REGIMES)[:3])
    return [
        f"Retraining on {counted(round(projection['events']), 'event')} keeps HHI within "
        f"{projection['tolerance']:.0%} of its "
        "level with no agent "
        f"up to an agent share of {limits}. That covers sampling noise only, "
        "and on a large log nearly any share passes.",
        f"An agent that favours its top choices (temperature {projection['temperature']:g}) allows "
        f"{_share(regimes['sharpened']['largest_share'])}. "
        f"At a share of {projection['share']:.1%} it changes HHI by {_growth(regimes['sharpened'])}.",
    ]


def projection_section(projection: Mapping[str, Any]) -> Section:
    rows = [
        [
            f"{name}: {REGIMES[name]}",
            f"{regime['without_agent']:.4g}",
            f"{regime['long_run_hhi']:.4g} ({_growth(regime)})",
            _share(regime["largest_share"]),
        ]
        for name, regime in projection["regimes"].items()
    ]
    caption = (
        "Left, Proposition 4 of “LLM Biases”, as we reconstruct it. Right, feedback.sharpening, "
        "with unlimited data."
    )
    return Section(
        title="Retraining on agent-made events",
        table=Table(
            ["Regime", "HHI with no agent", f"Long run at {projection['share']:.1%}", "Largest share"], rows
        ),
        plots=[Plot("projection", caption, partial(_draw, projection))],
    )


def _share(share: float) -> str:
    """Rounded down, since it is a limit."""
    return f"{np.floor(share * 1000) / 1000:.1%}"


def _growth(regime: Mapping[str, Any]) -> str:
    return f"{regime['long_run_hhi'] / regime['without_agent'] - 1:+.1%}"


def _draw(projection: Mapping[str, Any]) -> Figure:
    figure, (noise, sharp) = panels(2, left=0.11)
    for name, regime in projection["regimes"].items():
        if name == "sharpened":
            sharp.plot(regime["hhi_by_round"], color=ALARM, label=name)
            sharp.axhline(
                regime["without_agent"] * (1 + projection["tolerance"]),
                color=GREY,
                linestyle=":",
                label="tolerance",
            )
        else:
            noise.plot(regime["hhi_by_round"], label=name)
    noise.set(title="Sampling noise alone", xlabel="round", ylabel="HHI")
    sharp.set(title=f"An agent at temperature {projection['temperature']:g}", xlabel="round")
    noise.legend()
    sharp.legend()
    return figure
