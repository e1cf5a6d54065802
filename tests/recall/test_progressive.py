"""Recall in the middle of a task, whatever the clock does."""

import pytest

from expcap.base import clock
from expcap.recall.progressive import recall_again
from expcap.recall.query import Query
from expcap.store.store import Store


@pytest.mark.parametrize(
    ("seconds", "triggered", "delivered"),
    [(5, False, []), (600, True, ["seed"]), (-7200, True, ["seed"]), (-30 * clock.DAY, True, ["mocks", "seed"])],
)
def test_a_clock_set_back_silences_nothing(repo, monkeypatch, seconds, triggered, delivered):
    def recall(*files):
        with Store(str(repo.path), repo.machine.env) as store:
            result = recall_again(store, Query(task="Tidy up", files=files), (), force=False)
        return result["triggered"], sorted(item["asset_id"] for item in result["selected_assets"])

    repo.lesson("mocks", "Start the fraud mock", paths=["shop/**"])
    repo.lesson("seed", "Seed the database", paths=["db/**"])
    assert recall("shop/cart.py") == (True, ["mocks"])
    moment = clock.shifted(clock.now(), seconds=seconds)
    monkeypatch.setattr(clock, "now", lambda: moment)
    assert recall("shop/cart.py", "db/schema.sql") == (triggered, delivered)
