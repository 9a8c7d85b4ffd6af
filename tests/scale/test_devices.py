import json
import runpy
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("count", "with_models"), [(3, False), (8, False), pytest.param(3, True, marks=pytest.mark.slow)]
)
def test_results_are_the_same_on_any_number_of_devices(
    start, capsys, tiny, text, tmp_path, count, with_models
):
    log = tmp_path / "log.csv"
    log.write_text("user,item,time\n" + "".join(f"{at % 23},{at * at % 31},{at}\n" for at in range(299)))
    script, inputs = (
        Path(__file__).with_name("on_devices.py"),
        [tiny().save(), text, log] if with_models else [],
    )
    process = start(script, *inputs, devices=count)
    runpy.run_path(str(script))["main"](*inputs)
    out, err = process.communicate(timeout=300)
    assert out, err
    one, many = json.loads(capsys.readouterr().out), json.loads(out)
    assert many["devices"] == count
    assert [verdict for verdict, *_ in one["verdicts"]] == ["holds", "refuted", "refuted", "holds", "refuted"]
    assert many["verdicts"] == one["verdicts"]
    assert_allclose(many["numbers"], one["numbers"], rtol=1e-4)
