"""`measure`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxbias import mechanisms
from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.depth import reading
from jaxbias.depth.configuration import write_configuration
from jaxbias.errors import InputError
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.comparison import compare, interval
from jaxbias.pretrained.families import identify
from jaxbias.pretrained.model import Model, check_memory
from jaxbias.pretrained.prompts import Prompts
from jaxbias.pretrained.survey import Survey
from jaxbias.pretrained.weights import load_weights
from jaxbias.report.page import Page
from jaxbias.runtime import hosts
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.store.provenance import Provenance, provenance

if TYPE_CHECKING:
    import xarray

DEFAULT_PROMPTS = 32
MAX_PROMPTS = 10**6
MAX_LENGTH = 2**15
CONFIGURATION = "rollout.yaml"


class Measurement(Outcome):
    """Where in the context a model looks, and how well each prediction says so.

    Attributes:
        influence: Each position's share, oldest first.
        norm_shapley: λ for each layer.
        relative_norm: The other measure of λ.
        wasserstein: Each prediction's distance from `influence`, by "kernel/schedule", and "flat_profile".
    """

    _command = "measure"

    def __init__(
        self, name: str, survey: Survey, too_short: int, remarks: Sequence[str], record: Provenance
    ) -> None:
        self._comparison, self._provenance = compare(survey), record
        self.influence: np.ndarray = self._comparison.influence.value
        self.norm_shapley: np.ndarray = self._comparison.schedules["norm_shapley"].value
        self.relative_norm: np.ndarray = self._comparison.schedules["relative_norm"].value
        self.wasserstein = {key: float(found.value) for key, found in self._comparison.wasserstein.items()}
        self._content = survey.content / survey.prompts if survey.spec.alibi else None
        self._about = {
            "model": name,
            "length": survey.length,
            "prompts": survey.prompts,
            "too_short": too_short,
        }
        self._about |= {"remarks": remarks, "configuration": CONFIGURATION if survey.spec.alibi else None}

    def _results(self) -> dict[str, Any]:
        found = self._comparison
        return {
            **self._about,
            **reading.read_off(self.influence),
            "influence": self.influence,
            "norm_shapley": self.norm_shapley,
            "relative_norm": self.relative_norm,
            "wasserstein": self.wasserstein,
            "spearman": found.spearman,
            "intervals": {
                "influence": interval(found.influence),
                **{name: interval(schedule) for name, schedule in found.schedules.items()},
                "wasserstein": {key: interval(distance) for key, distance in found.wasserstein.items()},
            },
        }

    def _datasets(self) -> dict[str, "xarray.Dataset"]:
        import xarray

        predictions = self._comparison.predictions
        variables = {
            "influence": ("position", self.influence),
            "predicted": (("prediction", "position"), list(predictions.values())),
        }
        return {
            "profiles": xarray.Dataset(
                variables, {"prediction": list(predictions), "position": np.arange(len(self.influence))}
            )
        }

    def _files(self) -> dict[str, bytes]:
        if self._content is None:
            return {}
        base, diagonal = self._content.swapaxes(0, 1)
        with jax.enable_x64(True):
            slopes = np.asarray(mechanisms.alibi_slopes(base.shape[1]))
        return {
            CONFIGURATION: write_configuration(len(self.influence), self.norm_shapley, slopes, base, diagonal)
        }

    def _page(self) -> Page:
        from jaxbias.report.measurement_page import measurement_page

        return measurement_page(self._about, self._comparison, self._provenance)


def measure(
    model: str | os.PathLike[str],
    *,
    text: str | os.PathLike[str],
    length: int = 256,
    prompts: int | None = None,
    skip: int = 0,
    progress: Reporter = silent,
) -> Measurement:
    """Measure a pretrained decoder's position bias, and hold each prediction against it.

    Args:
        model: A name on the Hugging Face hub, or a folder.
        text: A plain file, cut into consecutive windows, or JSON Lines (.jsonl) with one prompt a line.
        length: Tokens in a prompt. A longer line is cut, and a shorter one is left out and counted.
        prompts: How many to use. By default 32, or all if there are fewer.
        skip: How many to pass over first.
    """
    length = whole_number(length, "the length", least=2, most=MAX_LENGTH)
    wanted = (
        DEFAULT_PROMPTS if prompts is None else whole_number(prompts, "prompts", least=1, most=MAX_PROMPTS)
    )
    skip = whole_number(skip, "skip", least=0, most=MAX_PROMPTS)
    if not Path(text).is_file():
        raise InputError(f"the text {text} is not a file")
    checkpoint = Checkpoint(model)
    try:
        family, spec = identify(checkpoint.config)
        if spec.context and length > spec.context:
            raise InputError(f"a length of {length:,} is past its context of {spec.context:,} tokens")
        check_memory(family, spec, length)
    except InputError as error:
        raise InputError(f"{checkpoint.name}: {error}") from None
    source = Prompts(Path(text), checkpoint.tokenizer(), length, skip=skip, most=wanted)
    count = source.count(at_least=prompts or 1, vocabulary=spec.vocabulary)
    progress("loading the weights", 0.0)
    files, homes = checkpoint.weight_files()
    inputs = [Path(text), checkpoint.folder / "config.json", checkpoint.folder / "tokenizer.json", *files]
    record = provenance(precision="float32", inputs=inputs)
    hosts.require_same(
        [list(record["inputs"].values()), length, count, skip], "their model, text or settings"
    )
    with Settings(precision="float32").active():
        weights, remarks = load_weights(files, homes, family, spec)
        survey = Survey(Model(spec, weights), length)
        survey.run(source, count, lambda share: progress(f"measuring {count} prompts", share))
    return Measurement(checkpoint.name, survey, source.too_short, remarks, record)
