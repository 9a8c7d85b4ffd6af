"""`rec.probe`."""

import os
from pathlib import Path
from typing import Unpack

from jaxbias.api.looping import Loop
from jaxbias.api.outcome import Recorded, Reporter, folders_of, silent
from jaxbias.api.training import Training, as_model, as_recommender
from jaxbias.errors import InputError
from jaxbias.recsys.logs.log import LogOptions
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.recsys.model.building import Source, read_source
from jaxbias.recsys.model.saved import Model
from jaxbias.recsys.probes import findings
from jaxbias.recsys.probes.latent import probe_latent
from jaxbias.recsys.probes.outside import OutsidePanel
from jaxbias.recsys.probes.panel import LEAST_USERS, Panel
from jaxbias.recsys.probes.popularity import probe_popularity
from jaxbias.recsys.probes.position import probe_position
from jaxbias.recsys.probes.result import Feedback, FromInside, FromOutside
from jaxbias.recsys.scoring.protocol import Recommender
from jaxbias.recsys.scoring.ranking import can_fit
from jaxbias.report.page import Page
from jaxbias.runtime.checks import valid_seed, whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.store.provenance import Provenance, provenance
from jaxbias.store.runs import RESULTS, load_run


class Probe(Recorded[FromInside | FromOutside]):
    """The bias channels in a trained model. `to_dict()` has every figure.

    A bias that rises and then falls is present, though the statement disagrees. The report also draws the odds of
    events under noise, but they are an identity of softmax, and no finding.

    Attributes:
        findings: Each has `channel`, `statement`, `measured` and a `verdict`: agrees, disagrees or unclear.
    """

    _command = "rec-probe"

    def __init__(self, found: FromInside | FromOutside, record: Provenance) -> None:
        super().__init__(found, record)
        self.findings: list[dict[str, str]] = found.findings

    def _page(self) -> Page:
        from jaxbias.report.outside_page import outside_page
        from jaxbias.report.probe_page import probe_page

        if isinstance(self._found, FromOutside):
            return outside_page(self._found, self._provenance)
        return probe_page(self._found, self._provenance)


def probe(
    model: Training | Recommender | str | os.PathLike[str],
    log: Tabular | None = None,
    *,
    loop: Loop | str | os.PathLike[str] | None = None,
    users: int = 1000,
    core: int = 1,
    repeats: bool = False,
    seed: int = 0,
    progress: Reporter = silent,
    **reading: Unpack[LogOptions],
) -> Probe:
    """Measure the biases of a recommender.

    Our own model is probed from inside, each channel beside its closed form. With a `log`, any recommender is
    probed from outside, by its scores alone: for position, popularity and stability.

    A closed form agrees if it is within 5%, or one and a half intervals, at every point, and no interval is wider
    than 30% of it.

    Args:
        model: The result of `train` or its folder, or with a `log` any `Recommender`.
        log: Its users are asked, and its training events go to the recommender's `fit`.
        loop: The result of `loop`, or its folder, for the feedback channel.
        users: How many to ask, at most.
        reading: As for `audit`. With `core` and `repeats`, which are as for `train`, it applies to `log`.

    Example:
        >>> import jaxbias as jb
        >>> jb.rec.probe(jb.rec.Markov(), "synthetic").findings[0]["verdict"]
        'agrees'
    """
    users, seed = whole_number(users, "users", least=LEAST_USERS, most=10**6), valid_seed(seed)
    closed = None if loop is None else loop.to_dict() if isinstance(loop, Loop) else load_run(loop).results
    if closed and closed["command"] != Loop._command:
        raise InputError(f"{loop} holds a run of {closed['command']}, and not of `jaxbias rec loop`")
    found: FromInside | FromOutside
    if log is not None:
        source = read_source(log, None, core, reading)
        found, inputs = (
            _from_outside(as_recommender(model), source, users, seed, repeats, progress),
            source.inputs,
        )
    elif reading or repeats or core != 1:
        raise TypeError(f"{min(reading, default='core or repeats')} applies only to a `log`")
    elif isinstance(model, Training | str | os.PathLike):
        with Settings(precision="float32").active():
            loaded = as_model(model)
            found, inputs = _from_inside(loaded, users, seed, progress), list(loaded.inputs)
    else:
        raise InputError(
            f"to probe a {type(model).__name__}, give the log of its users too: probe(recommender, log)"
        )
    if closed:
        found.findings += closed["findings"]
        found.feedback = Feedback(log=closed["reading"]["log"], by_share=closed["feedback"])
    inputs += [] if loop is None or isinstance(loop, Loop) else [Path(loop) / RESULTS]
    return Probe(
        found, provenance(precision="float32", seed=seed, inputs=inputs, runs=folders_of(model, loop))
    )


def _from_inside(model: Model, users: int, seed: int, progress: Reporter) -> FromInside:
    panel = Panel(model, users, seed)
    position = probe_position(panel, lambda done: progress("position", 0.5 * done))
    popularity = probe_popularity(panel, lambda done: progress("popularity", 0.5 + 0.2 * done))
    latent = probe_latent(panel, lambda done: progress("latent drivers", 0.7 + 0.3 * done))
    return FromInside(
        users=len(panel.users),
        alpha=model.recommender.alpha,
        findings=[
            *findings.position_findings(position),
            *findings.popularity_findings(popularity),
            *findings.latent_findings(latent),
        ],
        position=position,
        popularity=popularity,
        latent=latent,
    )


def _from_outside(
    recommender: Recommender, source: Source, users: int, seed: int, repeats: bool, progress: Reporter
) -> FromOutside:
    progress("fitting", 0.0)
    panel = OutsidePanel(recommender, source.histories, users, seed, repeats=repeats)
    progress("position", 0.2)
    position = panel.position()
    progress("popularity and stability", 0.8)
    popularity, stability = panel.popularity(), panel.stability()
    return FromOutside(
        recommender=type(recommender).__name__,
        fitted=can_fit(recommender),
        source=source.about,
        users=len(panel.events),
        recall_at_10=panel.recall(),
        findings=findings.outside_findings(position, popularity, stability),
        position=position,
        popularity=popularity,
        stability=stability,
    )
