import pytest

from benchmarks.fuzz import TARGETS, check_file, failure, inputs

from .files import FILES

EVERY_TARGET = {**TARGETS, "documents": (check_file, list(FILES.values()))}


@pytest.mark.parametrize("name", EVERY_TARGET)
def test_mutated_input(name):
    check, seeds = EVERY_TARGET[name]
    for data in inputs(seeds, seed=1, rounds=600):
        assert failure(check, data) is None, data
