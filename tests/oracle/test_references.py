"""Every family against what transformers gave for it, with no PyTorch."""

import json
from pathlib import Path

import pytest
from oracle.cases import CASES, assert_agree, generated, ours, write_weights

from jaxbias.pretrained import layers, memory

pytestmark = pytest.mark.long

REFERENCES = json.loads(Path(__file__).with_name("references.json").read_text())


def check(folder, case):
    (folder / "config.json").write_text(json.dumps(REFERENCES[case]["config"]))
    write_weights(folder, REFERENCES[case]["shapes"])
    assert_agree(ours(folder), REFERENCES[case]["expected"])


@pytest.mark.parametrize("case", CASES)
def test_a_family(tmp_path, case):
    check(tmp_path, case)
    assert (expected := REFERENCES[case]["generated"]) is None or generated(tmp_path) == expected


@pytest.mark.parametrize("case", ["bloom", "gemma3_text", "modernbert reranker"])
def test_attention_in_blocks(tmp_path, monkeypatch, case):
    for name, value in {"LONGEST_AT_ONCE": 8, "QUERIES_IN_A_BLOCK": 5, "BANDS": 3}.items():
        monkeypatch.setattr(layers, name, value)
    monkeypatch.setattr(memory, "MOST_KEPT_BYTES", 0)
    check(tmp_path, case)
