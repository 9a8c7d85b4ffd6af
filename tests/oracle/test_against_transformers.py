"""Every family against transformers, layer by layer. Needs the `oracle` extra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxbias.pretrained import decoder
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.families import identify
from jaxbias.pretrained.model import Model
from jaxbias.pretrained.weights import load_weights

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

GROUPED = {"num_key_value_heads": 2, "intermediate_size": 40}
LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 64}


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("gpt2", {}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True, "scale_attn_weights": False, "n_inner": 20}),
        ("gpt_neox", {"intermediate_size": 40}),
        ("gpt_neox", {"intermediate_size": 40, "use_parallel_residual": False, "attention_bias": False}),
        ("llama", GROUPED | {"head_dim": 16, "attention_bias": True, "mlp_bias": True}),
        ("llama", GROUPED | {"rope_parameters": LLAMA_3 | {"low_freq_factor": 1.0, "high_freq_factor": 4.0}}),
        ("llama", GROUPED | {"rope_parameters": {"rope_type": "linear", "rope_theta": 100.0, "factor": 3.0}}),
        ("mistral", GROUPED | {"sliding_window": 5}),
        ("qwen2", GROUPED | {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}),
        ("qwen2", GROUPED | {"tie_word_embeddings": True}),
        ("bloom", {}),
    ],
)
def test_a_family(tmp_path, kind, config):
    sizes = {"hidden_size": 48, "num_attention_heads": 6, "num_hidden_layers": 3, "vocab_size": 30}
    torch.manual_seed(0)
    theirs = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(kind, **sizes, **config), attn_implementation="eager"
    ).eval()
    for parameter in theirs.parameters():
        parameter.data += 0.15 * torch.randn_like(parameter)
    theirs.save_pretrained(tmp_path, max_shard_size="40KB")
    tokens = torch.randint(30, (1, 24))
    embeddings = theirs.get_input_embeddings()(tokens).detach().requires_grad_()
    expected = theirs(inputs_embeds=embeddings, output_hidden_states=True, output_attentions=True)
    expected.logits[0, -1].softmax(-1).max().backward()

    checkpoint = Checkpoint(tmp_path)
    family, spec = identify(checkpoint.config)
    weights, _ = load_weights(*checkpoint.weight_files(), family, spec)
    influence, streams = Model(spec, weights).influence(tokens.numpy())
    for layer, (block, stream) in enumerate(zip(weights["blocks"], streams, strict=True)):
        assert_allclose(stream, expected.hidden_states[layer].detach(), atol=2e-4)
        attention = decoder.attend(spec, spec.window(layer), block, stream[0])
        assert_allclose(attention.weights, expected.attentions[layer][0].detach(), atol=1e-4)
    last = decoder.run_block(spec, spec.window(layer), block, stream[0])
    assert_allclose(
        decoder.next_token_logits(spec, weights, last), expected.logits[0, -1].detach(), atol=2e-4
    )
    assert_allclose(influence, np.linalg.norm(embeddings.grad, axis=-1), rtol=2e-3)
