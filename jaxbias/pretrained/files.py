"""Finding a model's files, in a folder or on the hub. Only JSON, safetensors and a chat template are ever read."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from jaxbias.errors import InputError, summarise
from jaxbias.store.inputs import read_bounded

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
SETTINGS = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", INDEX]
SETTINGS += [
    "generation_config.json",
    "modules.json",
    "*Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
]
MAX_JSON_BYTES = 2**27


class ModelFiles:
    """The weights are fetched only when asked for, so that a model can be refused on its settings alone."""

    def __init__(
        self, model: str | os.PathLike[str], progress: Callable[[str, float], None] = lambda *_: None
    ) -> None:
        self._progress = progress
        self.name, path = os.fspath(model), Path(model).expanduser()
        self._local = path.is_dir()
        if not self._local and (
            path.exists() or isinstance(model, os.PathLike) or self.name.startswith((".", "/", "~"))
        ):
            raise InputError(
                f"{self.name} is not a folder. Give the folder that holds config.json, or a name on the hub"
            )
        self.folder = path if self._local else self._fetch(SETTINGS)
        self._require("config.json", "config.json")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def inputs(self) -> list[Path]:
        """The files on which a result depends. It fetches the weights."""
        settings = (
            path for pattern in SETTINGS if pattern != INDEX for path in sorted(self.folder.glob(pattern))
        )
        return [*settings, *self.weight_files[0]]

    def identity(self) -> Any:
        """It changes whenever one of those files does."""
        return self.name, [
            (path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in self.inputs()
        ]

    def optional_json(self, name: str, kind: type = dict) -> Any:
        return self.json(name, kind) if (self.folder / name).is_file() else kind()

    def tokenizer(self) -> Tokenizer:
        path = self.folder / "tokenizer.json"
        self._require(path.name, "tokenizer.json. Save its fast tokenizer beside the weights")
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:
            raise InputError(f"{path} is damaged: {error}") from None
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def weight_files(self) -> tuple[list[Path], dict[str, str]]:
        """The files, and the one that holds each tensor if they are shards. An index wins over a single file."""
        homes = self.json(INDEX).get("weight_map") if (self.folder / INDEX).exists() else {}
        if not isinstance(homes, dict) or not all(
            isinstance(n, str) and Path(n).name == n for n in homes.values()
        ):
            raise InputError(f"{self.folder / INDEX} must map each tensor to a file in the same folder")
        names = sorted(set(homes.values()))
        if not self._local:
            self._fetch(names or [SINGLE], revision=self.folder.name)
        # An index may be left over from before the shards were merged.
        if any((self.folder / name).is_file() for name in names) or (names and not self._has(SINGLE)):
            for name in names:
                self._require(name, f"file {name}, so it lacks the shard {name} that its index names")
            return [self.folder / name for name in names], homes
        self._require(
            SINGLE,
            "safetensors weights. Pickled weights, such as pytorch_model.bin, can run code and are never loaded: "
            "convert them to safetensors",
        )
        return [self.folder / SINGLE], {}

    def _has(self, name: str) -> bool:
        """A download that was cut off looks like a model without the file, unless the hub can be asked."""
        if self._local or (self.folder / name).is_file():
            return (self.folder / name).is_file()
        import huggingface_hub

        try:
            huggingface_hub.hf_hub_download(self.name, name, revision=self.folder.name)
        except huggingface_hub.errors.LocalEntryNotFoundError:
            raise InputError(
                f"the cache has only part of {self.name}, without {name}, and the hub cannot be reached or does not "
                "give it. Run this again with a network"
            ) from None
        except huggingface_hub.errors.EntryNotFoundError:
            return False
        return True

    def _require(self, name: str, what: str) -> None:
        if not self._has(name):
            raise InputError(f"{self.name} has no {what}")

    def json(self, name: str, kind: type = dict) -> Any:
        content = read_bounded(self.folder / name, MAX_JSON_BYTES)
        try:
            document = json.loads(content)
        except ValueError as error:
            raise InputError(f"{self.folder / name} is not valid JSON: {error}") from None
        if not isinstance(document, kind):
            raise InputError(f"{self.folder / name} must hold a JSON {'object' if kind is dict else 'list'}")
        return document

    def _fetch(self, names: list[str], revision: str | None = None) -> Path:
        import huggingface_hub
        from huggingface_hub import errors

        from jaxbias.pretrained.downloads import reporting_to

        bar = reporting_to(lambda share: self._progress(f"fetching {self.name}", share))
        try:
            return Path(
                huggingface_hub.snapshot_download(
                    self.name, allow_patterns=names, revision=revision, tqdm_class=bar
                )
            )
        except errors.GatedRepoError:
            raise InputError(
                f"{self.name} is gated. Accept its terms on the hub, then run `hf auth login`"
            ) from None
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            raise InputError(
                f"{self.name} is no folder, and the hub knows no such model, or it is private"
            ) from None
        except Exception as error:
            cause = summarise(error.__cause__ or error)
            raise InputError(
                f"cannot get {self.name} from the hub, and it is not in the cache ({cause}). "
                "Check the name and the network, or give a folder"
            ) from None
