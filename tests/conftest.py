import pytest
from support.harness import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def repo(machine):
    return machine.repo("shop")
