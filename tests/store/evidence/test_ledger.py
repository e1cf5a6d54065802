"""The state database agrees with the evidence files, whatever happens to either."""

import os
import random
import sqlite3
import subprocess
import sys
import time

import pytest
from support.harness import ROOT

from expcap.base.errors import Busy
from expcap.model.events import Decision, Feedback, Trace
from expcap.store.evidence.inbox import Evidence
from expcap.store.evidence.ledger import FILE_NAME, Ledger
from expcap.store.evidence.rows import tombstone_name

START = "2026-01-01T00:00:00.000000Z"
WRITER = """if True:
    import sys
    from store.evidence.test_ledger import feedback, open_ledger
    ledger = open_ledger(sys.argv[1])
    for number in range(10**6):
        event = feedback(f"{sys.argv[2]}-{number}")
        ledger.receive([event]) if number % 3 == 0 else ledger.append(event)
        print(event.id, flush=True)
        assert ledger.has(event.id)
"""


def open_ledger(runtime, deadline=None):
    return Ledger(str(runtime), Evidence(str(runtime), lambda create: ""), lambda warning: None, deadline)


def feedback(name, asset="lesson", second=0):
    return Feedback(id=name, at=START, sequence=second, activation_id=f"act-{name}", asset_id=asset, signal="harmed")


def tombstone(name, *erased, second=0):
    return Decision(id=name, at=START, sequence=second, subject="gone", action="forget", erased=erased)


def ids(ledger, kind=Feedback):
    return sorted(event.id for event in ledger.all(kind))


def rebuilt(ledger, runtime):
    ledger.database.close()
    (runtime / FILE_NAME).unlink()
    return open_ledger(runtime)


@pytest.mark.parametrize("seed", range(10))
def test_tombstones_give_one_result_in_any_order_of_arrival(tmp_path, seed):
    draw = random.Random(seed)
    events = [
        feedback("named"),
        feedback("earlier", "private", second=1),
        feedback("later", "private", second=9),
        feedback("other"),
        tombstone("first", "named", tombstone_name("private"), second=5),
        tombstone("second", "first", second=6),
    ] * 2
    draw.shuffle(events)
    ledger = open_ledger(tmp_path)
    for event in events:
        draw.choice([ledger.append, lambda event: ledger.receive([event])])(event)
        draw.choice([ledger.catch_up, ledger.expire])()
    assert ids(ledger) == ["later", "other"] == sorted(path.stem for path in tmp_path.glob("evidence/feedback/*"))
    ledger = rebuilt(ledger, tmp_path)
    ledger.append(*events)
    assert (ids(ledger), ids(ledger, Decision)) == (["later", "other"], ["first", "second"])


def test_a_forgotten_id_is_left_in_no_file(tmp_path):
    ledger = open_ledger(tmp_path)
    ledger.append(feedback("one", "ask-zanzibar"))
    before = ledger.revision()
    left = tmp_path / "evidence/inbox/.two.json.0.tmp"
    left.write_text("ask-zanzibar")
    os.utime(left, (0, 0))
    ledger.append(tombstone("gone", tombstone_name("ask-zanzibar")))
    assert ledger.revision() != before
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()] == []


def test_only_a_loss_starts_a_new_generation(tmp_path):
    ledger = open_ledger(tmp_path)
    generation = ledger.generation()
    ledger.append(*map(feedback, "abc"))
    ledger.delete([feedback("a")])
    ledger.expire()
    assert (ids(ledger), ledger.generation()) == (["b", "c"], generation)
    (tmp_path / "evidence/feedback/b.json").unlink()
    ledger.expire()
    assert ids(ledger) == ["c"] and ledger.generation() != generation


def test_an_unreadable_file_hides_no_other_and_is_reported_until_it_is_mended(tmp_path):
    ledger = open_ledger(tmp_path)
    for name in "ab":
        ledger.append(Trace(id=name, at=START, task="A task"))
        ledger.catch_up()
    path = tmp_path / "evidence/traces/a.json"
    whole = path.read_bytes()
    path.write_bytes(b"")
    (tmp_path / "evidence/inbox/c.json").write_text("{")
    ledger.expire()
    assert [event.id for _, event in ledger.arrivals(0, 1)] == ["b"]
    assert len(ledger.problems()) == 2
    path.write_bytes(whole)
    (problem,) = ledger.problems()
    assert os.path.join("unreadable", "c.json") in problem


def test_a_hook_that_is_locked_out_answers_from_the_index_unless_it_needs_its_own_write(tmp_path):
    ledger = open_ledger(tmp_path)
    ledger.receive([feedback("indexed")])
    ledger.append(feedback("waiting"))
    other = sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    hook = open_ledger(tmp_path, time.monotonic() + 60)
    assert ids(hook) == ["indexed"]
    hook.append(feedback("own"))
    with pytest.raises(Busy):
        ids(hook)
    other.close()
    assert ids(hook) == ["indexed", "own", "waiting"]


def test_no_acknowledged_event_is_lost_when_parallel_writers_are_killed(tmp_path):
    draw, acknowledged = random.Random(0), set()
    env = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    for wave in range(2):
        commands = ([sys.executable, "-c", WRITER, tmp_path, f"w{wave}{number}"] for number in range(4))
        writers = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) for command in commands]
        acknowledged |= {writer.stdout.readline().strip() for writer in writers}
        for writer in writers:
            time.sleep(draw.random() / 10)
            assert writer.poll() is None
            writer.kill()
            acknowledged |= set(writer.stdout.read().split("\n")[:-1])
            writer.wait()
    ledger = open_ledger(tmp_path)
    found = ids(ledger)
    assert acknowledged <= set(found) and ledger.problems() == []
    assert found == ids(rebuilt(ledger, tmp_path))
