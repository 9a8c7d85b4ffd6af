"""`retrieve`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.errors import InputError
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.loading import check_fit, load_model
from jaxbias.pretrained.retrieval.examiners import EXAMINERS
from jaxbias.pretrained.retrieval.findings import Findings
from jaxbias.pretrained.retrieval.passages import own_trials, read_passages
from jaxbias.pretrained.retrieval.trials import Trial, key_value_trials
from jaxbias.report.page import Page
from jaxbias.runtime.checks import valid_seed, whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.store.arrays import Arrays
from jaxbias.store.provenance import Provenance, provenance

DEFAULT_PAIRS, DEFAULT_PASSAGES, DEFAULT_SLOTS, DEFAULT_TRIALS = 40, 10, 7, 40
MAX_PAIRS, MAX_SLOTS, MAX_TRIALS = 2**14, 256, 10_000


class Retrieval(Outcome):
    """How well each model finds a passage, by the slot in which that stands.

    Attributes:
        models: For each model and length, what `--json` gives: `model`, `pairs`, `slots`, `accuracy`,
            `log_probability` or `score`, `pattern`, and their intervals.
    """

    _command = "retrieve"

    def __init__(self, findings: Sequence[Findings], task: str, record: Provenance) -> None:
        self._findings, self._task, self._provenance = findings, task, record
        self.models: list[dict[str, Any]] = [found.to_dict() for found in findings]

    def _results(self) -> dict[str, Any]:
        return {"task": self._task, "models": self.models}

    def _datasets(self) -> dict[str, Arrays]:
        return {
            f"{found.model}, {found.pairs} pairs": Arrays(
                {found.measure: (("trial", "slot"), found.values), "rank": (("trial", "slot"), found.ranks)},
                {"slot": found.slots},
            )
            for found in self._findings
        }

    def _page(self) -> Page:
        from jaxbias.report.retrieval_page import retrieval_page

        return retrieval_page(self._findings, self._task, self._provenance)


def retrieve(
    *models: str | os.PathLike[str],
    passages: str | os.PathLike[str] | None = None,
    pairs: int | Sequence[int] | None = None,
    slots: int = DEFAULT_SLOTS,
    trials: int = DEFAULT_TRIALS,
    seed: int = 0,
    progress: Reporter = silent,
) -> Retrieval:
    """Test whether models lose what is in the middle of their context.

    The passage that answers a question is moved through a list of others, while all else stays. A decoder is scored by
    the log-probability of the answer. An embedding model or a reranker is scored by how it ranks the whole document.

    Args:
        models: Names on the Hugging Face hub, or folders. All get the same trials.
        passages: JSON Lines, each with "question", "answer", and "passage" or "passages". By default, the passages
            are pairs of a key and a value, and the question is one of the keys.
        pairs: How many passages a prompt has, or several such numbers. By default 40, or 10 of your own.
        slots: How many places are tried, evenly spread from the first to the last.
        trials: How many questions are asked at each, or all in the file if it has fewer.
        seed: Picks the words, and the passages that are borrowed from other lines.
        progress: Told the current step, and the share of the whole job that is done.

    Example:
        >>> import jaxbias as jb
        >>> jb.retrieve("HuggingFaceTB/SmolLM2-135M-Instruct", pairs=40).to_dict()["models"]  # doctest: +SKIP
    """
    if not models:
        raise InputError("give at least one model")
    slots, seed = whole_number(slots, "slots", least=3, most=MAX_SLOTS), valid_seed(seed)
    trials = whole_number(trials, "trials", least=2, most=MAX_TRIALS)
    lines = read_passages(Path(passages)) if passages else None
    if lines and len(lines) < 2:
        raise InputError(f"{passages} has one question, and an interval needs at least two")
    usual = DEFAULT_PAIRS if lines is None else _usual_count(lines)
    sizes = [
        whole_number(size, "pairs", least=3, most=MAX_PAIRS)
        for size in np.ravel(usual if pairs is None else pairs)
    ]
    checkpoints = [Checkpoint(model, progress) for model in dict.fromkeys(models)]
    kinds = [checkpoint.identify() for checkpoint in checkpoints]
    examiners = [
        EXAMINERS[type(spec.readout)](own, spec) for own, (_, spec) in zip(checkpoints, kinds, strict=True)
    ]
    tokenizers = [examiner.tokenizer for examiner in examiners]
    tasks: dict[int, list[Trial]] = {
        size: own_trials(lines, size, trials, seed)
        if lines
        else key_value_trials(tokenizers, size, trials, seed)
        for size in sorted(sizes)
    }
    places = {size: np.unique(np.linspace(0, size - 1, slots).round().astype(int)).tolist() for size in tasks}

    # Every length is checked before any weight is fetched.
    fits = {}
    for at, size in ((at, size) for at in range(len(checkpoints)) for size in tasks):
        inputs = (own.ids for trial in tasks[size] for own in examiners[at].inputs(trial, places[size]))
        lengths, highest = np.transpose([(len(ids), max(ids)) for ids in inputs])
        try:
            if highest.max() >= kinds[at][1].vocabulary:
                raise InputError(
                    f"{checkpoints[at].name}: its tokenizer gives a token past the model's vocabulary"
                )
            fits[at, size] = (
                round(lengths.mean()),
                check_fit(checkpoints[at], *kinds[at], int(lengths.max()), backward=False),
            )
        except InputError as error:
            raise InputError(f"{error}. That is with {size:,} pairs") from None

    findings, files = [], [Path(passages)] if passages else []
    done, total = 0, sum(tokens * len(tasks[size]) for (_, size), (tokens, _) in fits.items())
    for at, (checkpoint, examiner) in enumerate(zip(checkpoints, examiners, strict=True)):
        progress(f"loading {checkpoint.name}", done / total)
        files += checkpoint.inputs()
        with Settings(precision="float32").active():
            model, loaded = load_model(checkpoint, *kinds[at])
            for size, task in tasks.items():
                (tokens, remarks), marks = fits[at, size], []
                for trial in task:
                    progress(f"{checkpoint.name}, {size} pairs", done / total)
                    marks.append(examiner.marks(model, trial, places[size]))
                    done += tokens
                found = (
                    checkpoint.name,
                    size,
                    tokens,
                    places[size],
                    examiner.measure,
                    marks,
                    [*remarks, *loaded],
                )
                findings.append(Findings(*found))
            del model
    task_name = Path(passages).name if passages else "key–value pairs"
    return Retrieval(findings, task_name, provenance(precision="float32", seed=seed, inputs=files))


def _usual_count(lines: Sequence[Any]) -> int:
    """As many as each line has, or else as many as can be borrowed."""
    own = min(len({line.relevant, *line.others}) for line in lines)
    return own if own >= 3 else max(min(DEFAULT_PASSAGES, len({line.relevant for line in lines})), 3)
