"""`rec.probe`."""

import os
from pathlib import Path
from typing import Any

from jaxbias.api.looping import Loop
from jaxbias.api.outcome import Recorded, Reporter, folders_of, silent
from jaxbias.api.training import Training, as_model
from jaxbias.errors import InputError
from jaxbias.recsys.probes import findings
from jaxbias.recsys.probes.latent import probe_latent
from jaxbias.recsys.probes.panel import LEAST_USERS, Panel
from jaxbias.recsys.probes.popularity import probe_popularity
from jaxbias.recsys.probes.position import probe_position
from jaxbias.report.page import Page
from jaxbias.runtime.checks import valid_seed, whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.store.provenance import Provenance, provenance
from jaxbias.store.runs import RESULTS, load_run


class Probe(Recorded):
    """The bias channels in a trained model. `to_dict()` has every figure.

    Attributes:
        findings: Each has `channel`, `statement`, `measured` and a `verdict`: agrees, disagrees or unclear.
    """

    _command = "rec-probe"

    def __init__(self, found: dict[str, Any], record: Provenance) -> None:
        super().__init__(found, record)
        self.findings: list[dict[str, str]] = found["findings"]

    def _page(self) -> Page:
        from jaxbias.report.probe_page import probe_page

        return probe_page(self._found, self._provenance)


def probe(
    model: Training | str | os.PathLike[str],
    *,
    loop: Loop | str | os.PathLike[str] | None = None,
    users: int = 1000,
    seed: int = 0,
    progress: Reporter = silent,
) -> Probe:
    """Measure the bias channels in a trained model, each beside its closed form.

    Args:
        model: The result of `train`, or its folder.
        loop: The result of `loop`, or its folder, for the feedback channel.
        users: How many to ask, at most.
    """
    users, seed = whole_number(users, "users", least=LEAST_USERS, most=10**6), valid_seed(seed)
    closed = None if loop is None else loop.to_dict() if isinstance(loop, Loop) else load_run(loop).results
    if closed and closed["command"] != Loop._command:
        raise InputError(f"{loop} holds a run of {closed['command']}, and not of `jaxbias rec loop`")
    with Settings(precision="float32").active():
        loaded = as_model(model)
        panel = Panel(loaded, users, seed)
        position = probe_position(panel, lambda done: progress("position", 0.5 * done))
        popularity = probe_popularity(panel, lambda done: progress("popularity", 0.5 + 0.2 * done))
        latent = probe_latent(panel, lambda done: progress("latent drivers", 0.7 + 0.3 * done))
    found = {
        "users": len(panel.users),
        "alpha": loaded.recommender.alpha,
        "findings": [
            *findings.position_findings(position),
            *findings.popularity_findings(popularity),
            *findings.latent_findings(latent),
            *(closed["findings"] if closed else []),
        ],
        "position": position,
        "popularity": popularity,
        "latent": latent,
        "feedback": closed and {"log": closed["reading"]["log"], "by_share": closed["feedback"]},
    }
    inputs = [*loaded.inputs, *([] if loop is None or isinstance(loop, Loop) else [Path(loop) / RESULTS])]
    return Probe(
        found, provenance(precision="float32", seed=seed, inputs=inputs, runs=folders_of(model, loop))
    )
