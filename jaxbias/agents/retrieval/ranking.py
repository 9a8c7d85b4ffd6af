"""An embedding model or a reranker ranks the document among the same document with another passage in the slot."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxbias.agents.interview import Interview
from jaxbias.agents.retrieval.examiners import Examiner
from jaxbias.agents.retrieval.trials import Marks, Task, Trial
from jaxbias.errors import InputError
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.framing import Frame, Tokens
from jaxbias.pretrained.loading import check_fit, load_model
from jaxbias.pretrained.model import Batch, Model
from jaxbias.runtime.chunks import evenly
from jaxbias.runtime.devices import device_count, share_of
from jaxbias.runtime.settings import Settings
from jaxbias.store.replies import key_of

TOKENS_IN_A_BATCH, MOST_IN_A_BATCH = 2048, 8


class Ranking(Examiner):
    measure = "score"

    def __init__(self, checkpoint: Checkpoint, *, cut: bool) -> None:
        """If `cut`, a text loses its end as it would in sentence-transformers."""
        self.name, self._checkpoint, self.tokenizer = checkpoint.name, checkpoint, checkpoint.tokenizer()
        self._family, self.spec = checkpoint.identify()
        self._frame = Frame(self.tokenizer, pair=self.spec.readout.takes_pairs)
        self._longest = checkpoint.embedding.longest(self.spec.context) if cut else None
        self._room = (self._longest or 2**31) - self._frame.size

    @abstractmethod
    def _tokens(self, trial: Trial, document: str) -> Tokens: ...

    @abstractmethod
    def _scores(self, trial: Trial, inputs: list[Tokens]) -> np.ndarray: ...

    def check(self, task: Task) -> int:
        return self._fit(task)[0]

    def marks(self, task: Task, interview: Interview) -> tuple[list[Marks], Sequence[str]]:
        marks, identity = [], self._checkpoint.identity()
        for done, trial in enumerate(task.trials):
            interview.progress(f"{self.name}, {task.size} passages", done / len(task.trials))
            inputs = self._inputs(trial, task.slots)
            if (kept := interview.log.get(key := key_of(identity, self._query(trial), inputs))) is None:
                with Settings(precision="float32").active():
                    scores = self._scores(trial, inputs).astype(float)
                interview.log.put(
                    key, kept := {"model": self.name, "prompt": trial.question, "scores": scores}
                )
            own, rivals = np.split(np.array(kept["scores"]), [len(task.slots)])
            # Texts that are the same once cut have the same score, and take their ranks by lot.
            is_same = np.array([[one == other for other in inputs[len(own) :]] for one in inputs[: len(own)]])
            lots = np.random.default_rng(done).integers(is_same.sum(axis=1) + 1)
            ranks = 1 + lots + np.sum((rivals >= own[:, None]) & ~is_same, axis=1)
            marks.append(Marks(ranks == 1, 1 / (len(rivals) + 1), own, ranks, own.mean() - rivals.mean()))
        return marks, self._fit(task)[1]

    def inputs(self) -> list[Path]:
        return self._checkpoint.inputs()

    def release(self) -> None:
        vars(self).pop("_model", None)

    @cached_property
    def _model(self) -> Model:
        return load_model(self._checkpoint, self._family, self.spec)[0]

    def _query(self, trial: Trial) -> str:
        return trial.question

    def _inputs(self, trial: Trial, slots: Sequence[int]) -> list[Tokens]:
        """One for each slot, and then the rivals."""
        return [self._tokens(trial, text) for text in (*map(trial.document, slots), *trial.rivals())]

    def _fit(self, task: Task) -> tuple[int, list[str]]:
        inputs = (own.ids for trial in task.trials for own in self._inputs(trial, task.slots))
        lengths, highest = np.transpose([(len(ids), max(ids)) for ids in inputs])
        if highest.max() >= self.spec.vocabulary:
            raise InputError(f"{self.name}: its tokenizer gives a token past the model's vocabulary")
        remarks = check_fit(self._checkpoint, self._family, self.spec, int(lengths.max()), backward=False)
        if share := np.mean(lengths == self._longest):
            remarks.append(
                f"{share:.0%} of the documents are cut at {self._longest:,} tokens, as sentence-transformers cuts "
                "them, so what stands later is never read. Split your documents, or give --no-cut."
            )
        return round(lengths.mean()), remarks

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def _in_batches(self, inputs: list[Tokens], run: Callable[[Batch], Any]) -> Any:
        found = [
            jax.tree.map(lambda array, n=real: array[:n], run(batch)) for batch, real in self._batches(inputs)
        ]
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(found)):
            raise InputError(f"{self._checkpoint.name} gives NaN or infinity. Its weights may be damaged")
        return jax.tree.map(lambda *arrays: np.concatenate(arrays), *found)

    def _batches(self, inputs: list[Tokens]) -> Iterator[tuple[Batch, int]]:
        """Lengths are rounded up, so that few programs are compiled."""
        longest = max(len(own.ids) for own in inputs)
        step = max(2 ** (longest.bit_length() - 4), 16)
        length = min(-(-longest // step) * step, self.spec.context or 2**31)
        most = int(np.clip(TOKENS_IN_A_BATCH // length, 1, MOST_IN_A_BATCH)) * device_count()
        size = share_of(evenly(len(inputs), most)) * device_count()
        for start in range(0, len(inputs), size):
            own = inputs[start : start + size]
            padded = own + own[-1:] * (size - len(own))
            arrays = np.array(
                [[part + [0] * (length - len(part)) for part in tokens] for tokens in padded], np.int32
            )
            yield (
                Batch(arrays[:, 0], arrays[:, 1], np.array([len(one.ids) for one in padded], np.int32)),
                len(own),
            )


class Embedding(Ranking):
    def __init__(self, checkpoint: Checkpoint, query: str | None, document: str | None, *, cut: bool) -> None:
        super().__init__(checkpoint, cut=cut)
        self._before_query = checkpoint.embedding.prompt("query", query)
        self._before_document = checkpoint.embedding.prompt("document", document)

    def _query(self, trial: Trial) -> str:
        return self._before_query + trial.question

    def _tokens(self, trial: Trial, document: str) -> Tokens:
        return self._framed(self._before_document + document)

    def _framed(self, text: str) -> Tokens:
        return self._frame.around(self._ids(text)[: self._room])

    def _scores(self, trial: Trial, inputs: list[Tokens]) -> np.ndarray:
        query = self._in_batches([self._framed(self._query(trial))], self._model.output)
        return self._in_batches(inputs, self._model.output) @ query[0]


class Reranking(Ranking):
    def __init__(self, checkpoint: Checkpoint, *, cut: bool) -> None:
        super().__init__(checkpoint, cut=cut)
        if (labels := getattr(self.spec.readout, "labels", 1)) > 2:
            raise InputError(
                f"{checkpoint.name} has {labels} labels, and a reranker has one score, or two labels"
            )

    def _tokens(self, trial: Trial, document: str) -> Tokens:
        """The longer text is cut first."""
        question, text = self._ids(trial.question), self._ids(document)
        question = question[: max(self._room - len(text), self._room // 2)]
        return self._frame.around(question, text[: self._room - len(question)])

    def _scores(self, trial: Trial, inputs: list[Tokens]) -> np.ndarray:
        logits = self._in_batches(inputs, self._model.output)
        return logits[:, -1] - logits[:, :-1].sum(axis=1)
