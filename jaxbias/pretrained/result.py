"""What `measure` finds, beside its comparison with each prediction. The fields are keys of its JSON."""

from dataclasses import dataclass

from jaxbias.depth.reading import Pattern
from jaxbias.pretrained.experiments import BlankOut, Intervention, Rises


@dataclass(kw_only=True)
class MeasureResult(Pattern):
    model: str
    output: str
    length: int
    context: int | None
    prompts: int
    too_short: int
    prompts_cut: int
    remarks: list[str]
    configuration: str | None
    intervention: list[Intervention]
    blank_out: BlankOut | None
    monotone_kernels: list[Rises] | None
