"""`retrieve`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.agents.protocol import Agent
from jaxbias.agents.remedy import Fix
from jaxbias.agents.retrieval.built_in import key_value_trials, passage_trials
from jaxbias.agents.retrieval.examiners import Answering, Examiner
from jaxbias.agents.retrieval.findings import Findings, advice
from jaxbias.agents.retrieval.fixing import MOST_TIMES_THE_CALLS, try_remedies
from jaxbias.agents.retrieval.passages import Line, own_trials, read_passages
from jaxbias.agents.retrieval.trials import Task, Trial
from jaxbias.api.models import File, Given, open_interview, open_models, quiet, record_of
from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.errors import InputError
from jaxbias.report.page import Page
from jaxbias.runtime.checks import valid_seed, whole_number
from jaxbias.store.arrays import Arrays
from jaxbias.store.provenance import Provenance
from jaxbias.store.replies import ReplyLog

DEFAULT_PAIRS, DEFAULT_PASSAGES, DEFAULT_SLOTS, DEFAULT_TRIALS = 40, 10, 7, 40
MAX_PAIRS, MAX_SLOTS, MAX_TRIALS = 2**14, 256, 10_000
# A built-in passage is about as long as this many pairs.
PAIRS_IN_A_PASSAGE = 6


class Retrieval(Outcome):
    """How well each model finds a passage, by the slot in which that stands.

    In a `pattern`, an end is raised if its 95% interval excludes 0, and it is ahead by 5% in probability, 5 points
    of accuracy, or 5% of what the relevant passage adds to a score. `shows_nothing` is set if the model is right at
    every slot of every trial, or if its best accuracy is at most 10%, or about twice chance.

    Attributes:
        models: For each model and length, what `--json` gives: `model`, `pairs`, `slots`, `accuracy`,
            `log_probability` or `score`, `pattern`, and their intervals. Those are of the first task, and `tasks` has
            the same for each. `advice` lists the places that every task favours: "start", "middle" or "end".
        remedies: With `fix`, each one's `name`, `gain`, `interval`, `calls` and `python`.
        recommended: The name of one of them, or None.
    """

    _command = "retrieve"

    def __init__(
        self, runs: Sequence[Sequence[Findings]], fix: Fix | None, log: ReplyLog, record: Provenance
    ) -> None:
        self._runs, self._fix, self._log, self._provenance = runs, fix, log, record
        self.models: list[dict[str, Any]] = [
            tasks[0].to_dict() | {"advice": advice(tasks), "tasks": [found.to_dict() for found in tasks]}
            for tasks in runs
        ]
        self.remedies, self.recommended = (fix or Fix()).to_dict().values()

    def _results(self) -> dict[str, Any]:
        names = ("models", "remedies", "recommended")
        return {"task": self._runs[0][0].task} | {name: getattr(self, name) for name in names}

    def _datasets(self) -> dict[str, Arrays]:
        datasets = {}
        for first, found in ((tasks[0], found) for tasks in self._runs for found in tasks):
            values = {"right": found.right, found.measure: found.values, "rank": found.ranks}
            name = f"{first.model}, {first.pairs} pairs" + f", {found.task}" * (found is not first)
            variables = {key: (("trial", "slot"), own) for key, own in values.items() if own is not None}
            datasets[name] = Arrays(variables, {"slot": found.slots})
        return datasets

    def _files(self) -> dict[str, bytes]:
        return self._log.files()

    def _page(self) -> Page:
        from jaxbias.report.retrieval_page import retrieval_page

        return retrieval_page(self._runs, self._fix, self._provenance)


def retrieve(
    *models: Given,
    passages: File | None = None,
    pairs: int | Sequence[int] | None = None,
    slots: int = DEFAULT_SLOTS,
    trials: int = DEFAULT_TRIALS,
    trim: int | None = None,
    fix: bool = False,
    endpoint: str | None = None,
    key_variable: str | None = None,
    concurrency: int | None = None,
    max_tokens: int | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    cut: bool = True,
    seed: int = 0,
    checkpoint: File | None = None,
    resume: bool = False,
    progress: Reporter = silent,
    announce: Callable[[str], None] = quiet,
) -> Retrieval:
    """Test whether models lose what is in the middle of their context.

    The passage that answers a question is moved through a list of others, while all else stays. A model that replies
    is scored on its whole answer. An embedding model or a reranker is scored by how it ranks the whole document.

    An embedding model's own prompts, lower-casing, `truncate_dim` and dot-product similarity are honoured.

    Args:
        models: Names on the Hugging Face hub, folders, functions from text to text, "FILE.py::NAME" for one, or a
            server's names for its models. All get the same trials.
        passages: JSON Lines, each with "question", "answer", and "passage" or "passages". By default there are two
            tasks: keys with values, and questions on passages.
        pairs: How many passages a prompt has, or several such numbers. By default 40, or 10 of your own.
        slots: How many places are tried, evenly spread from the first to the last.
        trials: How many questions are asked at each, or all in the file if it has fewer.
        trim: The most words in each of your passages.
        fix: Whether to try remedies, if position matters. It takes one model and one length.
        endpoint: The address of an OpenAI-compatible server.
        key_variable: The environment variable that holds its key. No key is sent unless this is given.
        concurrency: The most calls to it at a time. By default, 8.
        max_tokens: The most tokens in a reply.
        query_prompt: What an embedding model reads before a question. By default, what its settings name.
        document_prompt: The same before a document.
        cut: Whether an embedding model or a reranker loses the end of a long text, as in sentence-transformers.
        seed: Picks the questions, and the passages that are borrowed from other lines.
        checkpoint: A folder in which each reply is kept as it comes.
        resume: Whether to use the replies that are kept there.
        progress: Told the current step, and the share of it that is done.
        announce: Told how many calls the work takes, before they are made, and of each model that is finished.

    Example:
        >>> import jaxbias as jb
        >>> jb.retrieve("HuggingFaceTB/SmolLM2-135M-Instruct", pairs=40).to_dict()["models"]  # doctest: +SKIP
    """
    if not models:
        raise InputError("give at least one model")
    seed = valid_seed(seed)
    lengths = _tasks(passages, pairs, slots, trials, trim, seed)
    opened = open_models(models, endpoint, key_variable, concurrency, max_tokens, progress)
    examiners = [_examiner(model, query_prompt, document_prompt, cut) for model in opened]
    if fix and (len(examiners) * len(lengths) > 1 or not examiners[0].agent):
        raise InputError("--fix takes one model that replies to prompts, at one length")
    # Every length is checked before any weight is fetched.
    work = [(examiner, [_fitting(examiner, tasks) for tasks in lengths]) for examiner in examiners]
    interview = open_interview(checkpoint, resume, progress, announce)
    asked = [
        (own.agent, task.prompts()) for own, runs in work if own.agent for run in runs for task, _ in run
    ]
    more = f" Remedies may take up to {MOST_TIMES_THE_CALLS * sum(len(own) for _, own in asked):,} more."
    if asked:
        interview.plan(asked, "The test", more * fix)
    found, fixed = list[list[Findings]](), None
    for examiner, runs in work:
        for run, tasks in zip(runs, lengths, strict=True):
            found.append([])
            for task, tokens in run:
                marks, remarks = examiner.marks(task, interview)
                remarks = [
                    *remarks,
                    *(f"The {own.name} do not fit in its context." for own in tasks[len(run) :]),
                ]
                measure = "accuracy" if marks[0].value is None else examiner.measure
                found[-1].append(
                    Findings(
                        examiner.name,
                        task.name,
                        task.size,
                        tokens,
                        task.slots,
                        measure,
                        marks,
                        remarks,
                        len(run) < len(tasks),
                    )
                )
        if fix and examiner.agent:
            fixed = try_remedies(examiner.agent, interview, [task for task, _ in runs[0]], found[0])
        examiner.release()
        if examiner is not examiners[-1]:
            shares = " ".join(f"{own:.0%}" for own in found[-1][0].accuracy.value)
            announce(f"Finished {examiner.name}. Accuracy by slot: {shares}")
    files = [*([Path(passages)] if passages else []), *(path for own in examiners for path in own.inputs())]
    return Retrieval(found, fixed, interview.log, record_of([own.agent for own in examiners], seed, files))


def _tasks(
    passages: File | None, pairs: Any, slots: int, trials: int, trim: int | None, seed: int
) -> list[list[Task]]:
    """Those of each length."""
    slots = whole_number(slots, "slots", least=3, most=MAX_SLOTS)
    trials = whole_number(trials, "trials", least=2, most=MAX_TRIALS)
    if trim is not None and not passages:
        raise InputError("--trim cuts your own passages, so give them with --passages")
    words = None if trim is None else whole_number(trim, "trim", least=1)
    lines = read_passages(Path(passages), seed, words) if passages else None
    if lines and len(lines) < 2:
        raise InputError(f"{passages} has one question, and an interval needs at least two")
    given = (DEFAULT_PAIRS if lines is None else _usual_count(lines)) if pairs is None else pairs
    sizes = sorted({whole_number(size, "pairs", least=3, most=MAX_PAIRS) for size in np.ravel(given)})

    def task(name: str, made: list[Trial]) -> Task:
        return Task(
            name, made, np.unique(np.linspace(0, len(made[0].others), slots).round().astype(int)).tolist()
        )

    if passages and lines:
        return [[task(Path(passages).name, own_trials(lines, size, trials, seed))] for size in sizes]
    return [
        [
            task("key–value pairs", key_value_trials(size, trials, seed)),
            task("questions on passages", passage_trials(max(size // PAIRS_IN_A_PASSAGE, 3), trials, seed)),
        ]
        for size in sizes
    ]


def _usual_count(lines: Sequence[Line]) -> int:
    """As many as each line has, or else as many as can be borrowed."""
    own = min(len({line.relevant, *line.others}) for line in lines)
    return own if own >= 3 else max(min(DEFAULT_PASSAGES, len({line.relevant for line in lines})), 3)


def _examiner(model: Any, query: str | None, document: str | None, cut: bool) -> Examiner:
    if isinstance(model, Agent):
        return Answering(model)
    from jaxbias.agents.retrieval.ranking import Embedding, Reranking

    return (
        Reranking(model, cut=cut)
        if model.identify()[1].readout.takes_pairs
        else Embedding(model, query, document, cut=cut)
    )


def _fitting(examiner: Examiner, tasks: Sequence[Task]) -> list[tuple[Task, int | None]]:
    """Each with its length in tokens. The first must fit, and a later one that does not is left out."""
    fitting = []
    for task in tasks:
        try:
            fitting.append((task, examiner.check(task)))
        except InputError as error:
            if not fitting:
                raise InputError(
                    f"{error}. That is with {task.size:,} pairs. Give fewer --pairs, or cut your own passages "
                    "with --trim"
                ) from None
    return fitting
