import inspect

import pytest

import graysift

FUNCTIONS = [name for name in graysift.__all__ if name.islower()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_has_an_example_that_runs_as_a_doctest(name):
    assert ">>> " in inspect.getdoc(getattr(graysift, name))
