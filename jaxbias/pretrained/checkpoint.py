"""Finding a model's files, in a folder or on the hub. Only JSON and safetensors are ever read."""

import json
import os
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from jaxbias.errors import InputError, summarise
from jaxbias.store.inputs import read_bounded

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
MAX_JSON_BYTES = 2**27


class Checkpoint:
    """The weights are fetched only when asked for, so that a model can be refused on its settings alone."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.name, path = os.fspath(model), Path(model).expanduser()
        self._local = path.is_dir()
        if not self._local and (
            path.exists() or isinstance(model, os.PathLike) or self.name.startswith((".", "/", "~"))
        ):
            raise InputError(
                f"{self.name} is not a folder. Give the folder that holds config.json, or a name on the hub"
            )
        self.folder = path if self._local else self._fetch(["config.json", "tokenizer.json", INDEX])
        self.config = self._json("config.json")

    def tokenizer(self) -> Tokenizer:
        path = self.folder / "tokenizer.json"
        if not path.is_file():
            raise InputError(f"{self.name} has no tokenizer.json. Save its fast tokenizer beside the weights")
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:
            raise InputError(f"{path} is damaged: {error}") from None
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    def weight_files(self) -> tuple[list[Path], dict[str, str]]:
        """The files, and the one that holds each tensor if they are shards. An index wins over a single file."""
        homes = self._json(INDEX).get("weight_map") if (self.folder / INDEX).exists() else {}
        if not isinstance(homes, dict) or not all(
            isinstance(n, str) and Path(n).name == n for n in homes.values()
        ):
            raise InputError(f"{self.folder / INDEX} must map each tensor to a file in the same folder")
        names = sorted(set(homes.values())) or [SINGLE]
        if not self._local:
            self._fetch(names, revision=self.folder.name)
        for name in names:
            if homes and not (self.folder / name).is_file():
                raise InputError(f"{self.name} lacks the shard {name}")
        if not (self.folder / names[0]).is_file():
            raise InputError(
                f"{self.name} has no safetensors weights. Pickled weights, such as pytorch_model.bin, can run code "
                "and are never loaded: convert them to safetensors"
            )
        return [self.folder / name for name in names], homes

    def _json(self, name: str) -> dict[str, Any]:
        content = read_bounded(self.folder / name, MAX_JSON_BYTES)
        try:
            document = json.loads(content)
        except ValueError as error:
            raise InputError(f"{self.folder / name} is not valid JSON: {error}") from None
        if not isinstance(document, dict):
            raise InputError(f"{self.folder / name} must hold a JSON object")
        return document

    def _fetch(self, names: list[str], revision: str | None = None) -> Path:
        import huggingface_hub
        from huggingface_hub import errors

        try:
            return Path(huggingface_hub.snapshot_download(self.name, allow_patterns=names, revision=revision))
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
