"""Every public function teaches by an example, and the examples run."""

import doctest
import inspect

import pytest

import jaxbias as jb

pytestmark = pytest.mark.long

MODULES = jb, jb.rec, jb.mechanisms, jb.theory
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}
WITH_EXAMPLES = [name for name, found in PUBLIC.items() if ">>>" in (found.__doc__ or "")]


def test_every_function_has_an_example():
    assert {name for name, found in PUBLIC.items() if inspect.isfunction(found)} <= set(WITH_EXAMPLES)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_an_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"jb": jb}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
