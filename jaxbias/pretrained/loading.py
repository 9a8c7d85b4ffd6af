"""From a checkpoint to a model that runs."""

from jaxbias.errors import InputError
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.families import Family
from jaxbias.pretrained.memory import check_memory
from jaxbias.pretrained.model import Model
from jaxbias.pretrained.spec import Spec
from jaxbias.pretrained.weights import load_weights, parameter_count


def check_fit(
    checkpoint: Checkpoint, family: Family, spec: Spec, length: int, *, backward: bool
) -> list[str]:
    """Refuses a length that is past the model's context or the memory. Returns remarks for the user."""
    with checkpoint.blamed():
        if spec.context and length > spec.context:
            raise InputError(f"a length of {length:,} is past its context of {spec.context:,} tokens")
        check_memory(spec, parameter_count(family, spec), length, backward=backward)
    usual = None if spec.readout.generates else checkpoint.embedding.longest(spec.context)
    is_past = usual is not None and length > usual
    return [
        f"sentence-transformers cuts a text for this model at {usual} tokens. Here it reads all {length:,}."
    ] * is_past


def load_model(checkpoint: Checkpoint, family: Family, spec: Spec) -> tuple[Model, list[str]]:
    weights, remarks = load_weights(*checkpoint.weight_files, family, spec)
    return Model(spec, weights), remarks
