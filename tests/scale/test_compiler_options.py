"""XLA's options are dropped in silence where it does not know them, so these check that they arrive."""

import pytest

from jaxbias.runtime import compiling


@pytest.mark.parametrize(("cores", "is_split"), [(2, False), (16, True)])
def test_steps_are_shared_out_only_where_the_calls_leave_cores_idle(monkeypatch, cores, is_split):
    monkeypatch.setattr(compiling, "cores", lambda: cores)
    options = compiling.compiler_options(compiling.MODERATE_WORK, side_by_side=True)
    disabled = options["xla_disable_hlo_passes"].split(",")
    assert ("cpu-parallel-task-assigner" not in disabled) == is_split
    # Without these, a barrier in a small loop aborts the process.
    assert {"cse_barrier_expander", "small-while-loop-hoisting"} <= set(disabled)
