"""`measure`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.depth import reading
from jaxbias.depth.configuration import write_configuration
from jaxbias.errors import InputError
from jaxbias.pretrained import experiments, stacks
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.comparison import FLAT, compare, interval
from jaxbias.pretrained.loading import check_fit, load_model
from jaxbias.pretrained.prompt_sums import GROUPS, PromptSums
from jaxbias.pretrained.prompts import Prompts
from jaxbias.pretrained.readouts import Pooled
from jaxbias.pretrained.result import MeasureResult
from jaxbias.report.page import Page
from jaxbias.runtime import hosts
from jaxbias.runtime.checks import finite_number, whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.runtime.wording import counted
from jaxbias.store.arrays import Arrays
from jaxbias.store.documents import fields_of, plain
from jaxbias.store.provenance import Provenance, provenance

DEFAULT_PROMPTS = 32
MAX_PROMPTS = 10**6
DEFAULT_FLOOR, MOST_AUTOMATIC = 0.02, 1024
MAX_LENGTH = 2**17
CONFIGURATION = "rollout.yaml"
_NO_KERNELS = (
    "At this length, the kernels with an entry for each pair of positions are skipped: mean_attention and "
    "contribution."
)


class Measurement(Outcome):
    """Where in the context a model looks, and how well each prediction says so.

    Attributes:
        pattern: "U", "primacy", "recency", "neither" or "unclear": which ends have more influence than the middle.
        noise_floor: The distance that two measurements like this one would be apart, on different prompts.
        influence: Each position's share, oldest first.
        norm_shapley: λ for each layer.
        relative_norm: The other measure of λ.
        wasserstein: Each prediction's distance from `influence`, by "kernel/schedule", and "flat_profile".
        intervention: For each `scale` of attention's output, the `predicted` and `measured` change in the mass on
            the first tenth and on the last, and the measurement's `interval`.
    """

    _command = "measure"

    def __init__(
        self, name: str, totals: PromptSums, source: Prompts, remarks: Sequence[str], record: Provenance
    ) -> None:
        found, alibi = compare(totals, source.ends), totals.spec.layers[0].slopes
        self._spec = totals.spec
        intervention = [experiments.intervention(totals, scale) for scale in totals.scaled_influence]
        self.intervention: list[dict[str, Any]] = plain(intervention)
        self._comparison, self._provenance, self._ends = found, record, source.ends
        pattern = reading.read_off(found.influence.value, source.ends, found.ends)
        self.pattern: str = pattern.pattern
        self.noise_floor = found.noise_floor
        self.influence: np.ndarray = found.influence.value
        self.norm_shapley: np.ndarray = found.schedules["norm_shapley"].value
        self.relative_norm: np.ndarray = found.schedules["relative_norm"].value
        self.wasserstein = {key: float(distance.value) for key, distance in found.wasserstein.items()}
        self._content = totals.content / totals.prompts if alibi else None
        self._about = MeasureResult(
            **fields_of(pattern),
            model=name,
            output=str(totals.spec.readout),
            length=totals.length,
            context=totals.spec.context,
            prompts=totals.prompts,
            too_short=source.too_short,
            prompts_cut=source.cut,
            remarks=[*remarks, *[_NO_KERNELS] * (not totals.kernels)],
            configuration=CONFIGURATION if alibi else None,
            intervention=intervention,
            blank_out=experiments.blank_out(totals) if totals.places.size else None,
            monotone_kernels=experiments.monotone_kernels(totals.kernels["contribution"])
            if totals.kernels
            else None,
        )

    def _results(self) -> dict[str, Any]:
        found = self._comparison
        return {
            **fields_of(self._about),
            "noise_floor": self.noise_floor,
            "influence": self.influence,
            "norm_shapley": self.norm_shapley,
            "relative_norm": self.relative_norm,
            "wasserstein": self.wasserstein,
            "spearman": found.spearman,
            "beats_flat": {key: found.beats_flat(key) for key in found.wasserstein if key != FLAT},
            "leaders": found.leaders,
            "predicted_patterns": {
                key: reading.read_off(found.predictions[key], self._ends).pattern
                for key in found.worth_giving
            },
            "intervals": {
                "influence": interval(found.influence),
                **{name: interval(schedule) for name, schedule in found.schedules.items()},
                "wasserstein": {key: interval(distance) for key, distance in found.wasserstein.items()},
            },
        }

    def _datasets(self) -> dict[str, Arrays]:
        predictions = self._comparison.predictions
        variables = {
            "influence": ("position", self.influence),
            "predicted": (("prediction", "position"), list(predictions.values())),
        }
        return {
            "profiles": Arrays(
                variables, {"prediction": list(predictions), "position": np.arange(len(self.influence))}
            ),
            "heads": stacks.to_arrays(self._spec),
        }

    def _files(self) -> dict[str, bytes]:
        if self._content is None:
            return {}
        base, diagonal = self._content.swapaxes(0, 1)
        slopes = np.array(self._spec.layers[0].slopes)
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
    prompts: int | str | None = None,
    skip: int = 0,
    floor: float | None = None,
    special_tokens: bool = True,
    document_prompt: str | None = None,
    intervene: Sequence[float] = (),
    blank_out: int | None = None,
    progress: Reporter = silent,
) -> Measurement:
    """Measure where in its context a pretrained model looks, and hold each prediction against that.

    The influence of a position is the norm of the output's gradient in its input embedding. The output is a decoder's
    top next-token probability, an embedding model's embedding, or a cross-encoder's score.

    The embedding is normalised, and taken along a random direction for each prompt. Its pooling is that of
    sentence-transformers: cls, mean, max or last token, and the mean if none is named. A cross-encoder with several
    labels gives its top probability, and its query is 8 tokens from a random place in the document.

    Past 1,024 tokens, attention runs in blocks, so memory is linear in the length.

    Args:
        model: A name on the Hugging Face hub, or a folder.
        text: A plain file, cut into consecutive windows, or JSON Lines (.jsonl) with a text or "messages" a line.
        length: Tokens in a prompt. A longer line keeps its end, and a shorter one is left out. Both are counted.
        prompts: How many to use. By default 32, or all if there are fewer. "auto" takes from 32 to 1,024, and stops
            once the noise floor is under `floor`.
        skip: How many to pass over first.
        floor: For "auto". By default, 0.02.
        special_tokens: Whether each prompt gets those that the tokenizer adds, such as a start token.
        document_prompt: What an embedding model reads before each text. By default, the one that its settings name.
        intervene: Factors by which to multiply every layer's attention output, to test the predicted change.
        blank_out: At how many places to measure influence a second way, by setting an input embedding to 0.
        progress: Told the current step, and the share of it that is done.

    Example:
        >>> import jaxbias as jb
        >>> jb.measure("distilbert/distilgpt2", text="my.txt", length=128).pattern  # doctest: +SKIP
    """
    length, automatic = whole_number(length, "the length", least=2, most=MAX_LENGTH), prompts == "auto"
    if floor is not None and not automatic:
        raise InputError('a floor is where "auto" stops drawing prompts, so give it with --prompts auto')
    level = finite_number(DEFAULT_FLOOR if floor is None else floor, "the floor", least=0)
    exactly = (
        None if automatic or prompts is None else whole_number(prompts, "prompts", least=1, most=MAX_PROMPTS)
    )
    skip = whole_number(skip, "skip", least=0, most=MAX_PROMPTS)
    scales = [finite_number(scale, "a scale", least=0.01, most=100) for scale in np.ravel(intervene)]
    blanked = 0 if blank_out is None else whole_number(blank_out, "blank_out", least=3, most=length)
    if not Path(text).is_file():
        raise InputError(f"the text {text} is not a file")
    checkpoint = Checkpoint(model, progress)
    family, spec = checkpoint.identify()
    remarks = check_fit(checkpoint, family, spec, length, backward=True)
    if document_prompt and not isinstance(spec.readout, Pooled):
        raise InputError(f"{checkpoint.name} is no embedding model, so it takes no document prompt")
    opening = (
        checkpoint.embedding.prompt("document", document_prompt) if isinstance(spec.readout, Pooled) else ""
    )
    remarks += [f"Each text begins with the prompt {opening!r}."] * bool(opening)
    most = exactly or (MOST_AUTOMATIC if automatic else DEFAULT_PROMPTS)
    source = Prompts(
        Path(text),
        checkpoint,
        length,
        skip=skip,
        most=most,
        pairs=spec.readout.takes_pairs,
        special_tokens=special_tokens,
        opening=opening,
    )
    count = source.count(at_least=exactly or 1, vocabulary=spec.vocabulary)
    progress("loading the weights", 0.0)
    record = provenance(precision="float32", inputs=[Path(text), *checkpoint.inputs()])
    hosts.require_same(
        [
            list(record["inputs"].values()),
            length,
            count,
            skip,
            level,
            special_tokens,
            opening,
            scales,
            blanked,
        ],
        "their model, text or settings",
    )

    def is_quiet() -> bool:
        return automatic and totals.prompts >= GROUPS and (totals.noise_floor or 0) < level

    with Settings(precision="float32").active():
        loaded, more = load_model(checkpoint, family, spec)
        totals = PromptSums(loaded, length, scales, blanked)
        step = f"measuring {'up to ' * automatic}{counted(count, 'prompt')}"
        totals.run(source, count, lambda share: progress(step, share), is_quiet)
    if automatic and not is_quiet():
        more.append(f"The prompts ran out before the noise floor was shown to be under {level:g}.")
    return Measurement(checkpoint.name, totals, source, [*remarks, *more], record)
