"""The model families: for each, a table of tensor names, and the function that reads its settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from jaxbias.errors import InputError
from jaxbias.pretrained import settings
from jaxbias.pretrained.config import Config
from jaxbias.pretrained.readouts import NextToken, Pooled, Readout, Score
from jaxbias.pretrained.spec import Spec


@dataclass(frozen=True, kw_only=True)
class Family:
    settings: Callable[[Config], dict[str, Any]]
    """Gives the fields of a `Spec`, and under "renamed" any parts of a layer whose names depend on them."""
    prefix: str
    """Of the tensors' names, in a checkpoint that was saved with its head."""
    outer: Mapping[str, str]
    block: str
    inner: Mapping[str, str]
    """Either `qkv`, or `query`, `key` and `value`. A `gate`, or `gate_and_up` in one, makes the MLP gated."""
    inputs_first: bool = False
    """Matrices are stored as (input, output)."""
    qkv_by_head: bool = False
    """The fused projection holds each key head's queries, key and value together."""
    norm_offset: float = 0.0
    """Added to each stored weight of a norm."""
    absent: tuple[str, ...] = ()
    """Parts that the tables name, and that the model lacks."""
    classifier: Mapping[str, str] = field(default_factory=dict)
    """The parts after the layers, in a model that gives a score."""
    other_heads: str = "$^"
    """Matches the tensors of heads that are not read."""

    def parts(self, spec: Spec) -> dict[str, str]:
        """Those outside the layers."""
        names = {**self.outer, **self.classifier}
        return {
            part: name for part, name in names.items() if part not in _READ_OFF or part in spec.readout.parts
        }

    def parts_of_layer(self, at: int) -> dict[str, str]:
        names = {part: self.block.format(at) + name for part, name in self.inner.items()}
        return {part: name for part, name in names.items() if name not in self.absent}


_READ_OFF = ("head", "dense", "dense_norm", "score")
_NORMS = {"attention_norm": "input_layernorm", "mlp_norm": "post_attention_layernorm"}
_WIDE_MLP = {"up": "mlp.dense_h_to_4h", "down": "mlp.dense_4h_to_h"}
_LLAMA_NAMES: dict[str, Any] = {
    "prefix": "model.",
    "outer": {"embedding": "embed_tokens", "final_norm": "norm", "head": "lm_head"},
    "block": "layers.{}.",
    "inner": _NORMS
    | {part: f"self_attn.{part[0]}_proj" for part in ("query", "key", "value", "out")}
    | {part: f"mlp.{part}_proj" for part in ("gate", "up", "down")},
}
_HEAD_NORMS = {"query_norm": "self_attn.q_norm", "key_norm": "self_attn.k_norm"}
_SANDWICH = {
    "attention_out_norm": "post_attention_layernorm",
    "mlp_norm": "pre_feedforward_layernorm",
    "mlp_out_norm": "post_feedforward_layernorm",
}
_BERT_NAMES: dict[str, Any] = {
    "outer": {
        "embedding": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "types": "embeddings.token_type_embeddings",
        "embedding_norm": "embeddings.LayerNorm",
    },
    "block": "encoder.layer.{}.",
    "inner": {part: f"attention.self.{part}" for part in ("query", "key", "value")}
    | {"out": "attention.output.dense", "attention_norm": "attention.output.LayerNorm"}
    | {"up": "intermediate.dense", "down": "output.dense", "mlp_norm": "output.LayerNorm"},
    "other_heads": r"(cls|lm_head|pooler)\..*",
}
_ROBERTA = Family(
    settings=settings.roberta,
    prefix="roberta.",
    classifier={"dense": "classifier.dense", "score": "classifier.out_proj"},
    **_BERT_NAMES,
)

FAMILIES = {
    "gpt2": Family(
        settings=settings.gpt2,
        prefix="transformer.",
        outer={"embedding": "wte", "positions": "wpe", "final_norm": "ln_f", "head": "lm_head"},
        block="h.{}.",
        inner={"attention_norm": "ln_1", "qkv": "attn.c_attn", "out": "attn.c_proj"}
        | {"mlp_norm": "ln_2", "up": "mlp.c_fc", "down": "mlp.c_proj"},
        inputs_first=True,
    ),
    "gpt_neox": Family(
        settings=settings.neox,
        prefix="gpt_neox.",
        outer={"embedding": "embed_in", "final_norm": "final_layer_norm", "head": "embed_out"},
        block="layers.{}.",
        inner=_NORMS | _WIDE_MLP | {"qkv": "attention.query_key_value", "out": "attention.dense"},
        qkv_by_head=True,
    ),
    "llama": Family(settings=settings.llama, **_LLAMA_NAMES),
    "mistral": Family(settings=settings.mistral, **_LLAMA_NAMES),
    "smollm3": Family(settings=settings.smollm3, **_LLAMA_NAMES),
    "qwen2": Family(settings=settings.qwen2, **_LLAMA_NAMES),
    "qwen3": Family(settings=settings.qwen3, **_LLAMA_NAMES | {"inner": _LLAMA_NAMES["inner"] | _HEAD_NORMS}),
    "gemma3_text": Family(
        settings=settings.gemma3,
        norm_offset=1.0,
        **_LLAMA_NAMES | {"inner": _LLAMA_NAMES["inner"] | _HEAD_NORMS | _SANDWICH},
    ),
    "bert": Family(
        settings=settings.bert,
        prefix="bert.",
        classifier={"dense": "pooler.dense", "score": "classifier"},
        **_BERT_NAMES,
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "modernbert": Family(
        settings=settings.modernbert,
        prefix="model.",
        outer={
            "embedding": "embeddings.tok_embeddings",
            "embedding_norm": "embeddings.norm",
            "final_norm": "final_norm",
        },
        block="layers.{}.",
        inner={"attention_norm": "attn_norm", "qkv": "attn.Wqkv", "out": "attn.Wo"}
        | {"mlp_norm": "mlp_norm", "gate_and_up": "mlp.Wi", "down": "mlp.Wo"},
        absent=("layers.0.attn_norm",),
        classifier={"dense": "head.dense", "dense_norm": "head.norm", "score": "classifier"},
        other_heads=r"(head|decoder)\..*",
    ),
    "bloom": Family(
        settings=settings.bloom,
        prefix="transformer.",
        outer={"embedding": "word_embeddings", "embedding_norm": "word_embeddings_layernorm"}
        | {"final_norm": "ln_f", "head": "lm_head"},
        block="h.{}.",
        inner=_NORMS | _WIDE_MLP | {"qkv": "self_attention.query_key_value", "out": "self_attention.dense"},
        qkv_by_head=True,
    ),
    "falcon": Family(
        settings=settings.falcon,
        prefix="transformer.",
        outer={"embedding": "word_embeddings", "final_norm": "ln_f", "head": "lm_head"},
        block="h.{}.",
        inner=_NORMS | _WIDE_MLP | {"qkv": "self_attention.query_key_value", "out": "self_attention.dense"},
        qkv_by_head=True,
    ),
    "mpt": Family(
        settings=settings.mpt,
        prefix="transformer.",
        outer={"embedding": "wte", "final_norm": "norm_f", "head": "lm_head"},
        block="blocks.{}.",
        inner={"attention_norm": "norm_1", "qkv": "attn.Wqkv", "out": "attn.out_proj"}
        | {"mlp_norm": "norm_2", "up": "ffn.up_proj", "down": "ffn.down_proj"},
    ),
}


def identify(values: Mapping[str, Any], pooled: Pooled | None = None) -> tuple[Family, Spec]:
    """`pooled` is the readout of a sentence-transformers model."""
    kind, config = str(values.get("model_type")), Config(values)
    if kind not in FAMILIES:
        raise InputError(f"the architecture `{kind}` is not supported. There are: {', '.join(FAMILIES)}")
    if values.get("quantization_config"):
        raise InputError(
            "quantised weights are not supported. Use the model's float32, float16 or bfloat16 release"
        )
    family = FAMILIES[kind]
    found = family.settings(config)
    family = replace(family, inner={**family.inner, **found.pop("renamed", {})})
    config.refuse_unless("is_causal", found["layers"][0].causal)
    if not found["layers"][0].rope_frequencies:
        config.refuse_unless("partial_rotary_factor", 1)
    return family, Spec(
        vocabulary=config.size("vocab_size"), readout=_readout(config, family, pooled), **found
    )


def _readout(config: Config, family: Family, pooled: Pooled | None) -> Readout:
    purpose = str(config.get("architectures", default=""))
    for other in ("ForTokenClassification", "ForQuestionAnswering", "ForMultipleChoice"):
        if other in purpose:
            raise InputError(f"a model {other} has no single output to measure, and is not supported")
    if "ForSequenceClassification" in purpose:
        if not family.classifier:
            raise InputError("a decoder ForSequenceClassification is not supported")
        labels = len(config.get("id2label", default=range(config.size("num_labels", default=2))))
        if "dense_norm" not in family.classifier:
            return Score("cls", labels, "tanh")
        config.refuse_unless("classifier_pooling", "cls", "mean")
        activation = config.activation("classifier_activation", "gelu")
        return Score(config.get("classifier_pooling", default="cls"), labels, activation)
    if pooled or "head" not in family.outer:
        return pooled or Pooled("mean", is_assumed=True)
    return NextToken(config.number("final_logit_softcapping", default=0))
