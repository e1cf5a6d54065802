import pytest
from support.hosts import Conversation

ERROR = "ConnectionRefusedError: the fraud service is not running"


@pytest.mark.parametrize(
    ("failing", "then", "helped"),
    [
        ("pytest tests/db", "hatch run pytest tests/db", 1),
        ("npm run e2e", "pnpm e2e", 1),
        ("pytest tests/db", "pytest", 1),
        ("pytest tests/db", "bash -c 'cd . && pytest tests/db'", 1),
        ("pytest tests/db 2>&1 | sed -n 1,20p", "pytest tests/db", 1),
        ("pytest tests/db 2>&1 | sed -n 1,20p", "sed -n 1,20p", 0),
        ("pytest tests/db", "pytest tests/unit", 0),
        ("pytest", "pytest -k unit", 0),
        ("pytest", "pip install pytest", 0),
    ],
)
def test_a_lesson_earns_credit_when_the_failed_job_passes_however_it_is_launched(repo, failing, then, helped):
    repo.lesson("mocks", "Checkout tests need the fraud mock", "Run `make mocks` first.", errors=[ERROR])
    talk = Conversation(repo)
    assert "make mocks" in talk.run(failing, ERROR, 1)
    talk.run("make mocks", "started")
    talk.run(then, "3 passed")
    talk.stop()
    assert repo.api().lesson("mocks")["helped_count"] == helped
