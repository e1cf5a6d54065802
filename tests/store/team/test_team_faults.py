"""Eight machines write and sync while the servers, and the syncs themselves, are killed."""

import json
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.harness import PROGRAM
from support.servers import S3, Postgres, Team, evidence_ids, finish, use, wait_until

from expcap.store import incidents
from expcap.store.store import Store

TASK = "The checkout tests keep timing out"
MACHINES = 8


def hook(repo, event, conversation):
    payload = {"hook_event_name": event, "session_id": conversation, "cwd": str(repo.path), "prompt": TASK}
    return repo.run("hook", "--host", "claude", stdin=json.dumps(payload)).stdout


@pytest.mark.backends
def test_every_event_ends_up_everywhere_exactly_once_and_hooks_keep_answering(tmp_path):
    stop = threading.Event()
    one_hook_at_a_time = threading.Lock()
    rounds = [0] * MACHINES
    failures = []

    def work(number):
        repo = repos[number]
        draw = random.Random(number)
        while not stop.is_set():
            finish(repo, f"Task {rounds[number]} of machine {number}")
            use(repo, TASK, "supported_weak")
            # Eight machines share this one's cores, so syncs yield to hooks as they would on cores of their own.
            settings = {"cwd": repo.path, "env": repo.machine.env, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            sync = subprocess.Popen(["nice", "-n", "10", *PROGRAM, "sync"], **settings)
            with one_hook_at_a_time:
                assert "make mocks" in hook(repo, "UserPromptSubmit", f"{number}-{rounds[number]}")
            if draw.random() < 0.25:
                time.sleep(draw.random() * 3)
                sync.kill()
            said = sync.communicate()[1].decode()
            assert "Traceback" not in said, said
            failures.append(said)
            rounds[number] += 1

    def let_everyone_sync(working):
        before = list(rounds)
        wait_until(lambda: all(map(int.__gt__, rounds, before)) or any(future.done() for future in working))

    with S3() as s3, Postgres() as postgres:
        team = Team(tmp_path, s3, postgres)
        repos = [team.member(f"machine-{number}") for number in range(MACHINES)]
        for repo in repos:
            repo.lesson("mocks", "Checkout tests time out without the mocks", "Run `make mocks` first.")
        with ThreadPoolExecutor(MACHINES) as threads:
            working = [threads.submit(work, number) for number in range(MACHINES)]
            try:
                for server in (s3, postgres):
                    let_everyone_sync(working)
                    server.kill()
                    let_everyone_sync(working)
                    server.start()
            finally:
                stop.set()
        assert [future.result() for future in working] == [None] * MACHINES
        for repo in repos * 2:
            repo.run("sync")

        assert "EXPCAP_ASSET_STORE_URI" in "".join(failures) and "EXPCAP_STATE_INDEX_URI" in "".join(failures)
        events = team.events()
        assert len(events) == 5 * sum(rounds)  # A trace, an episode, feedback and two activations.
        state = sorted(event["id"] for event in events if event["format"] not in ("trace", "episode"))
        assert sorted(row["id"] for row in team.rows()) == state
        for repo in repos:
            assert evidence_ids(repo) == sorted(event["id"] for event in events)
            assert repo.api().lesson("mocks")["helped_count"] == sum(rounds)
            with Store(str(repo.path), repo.machine.env) as store:
                assert incidents.recent(store) == []  # Where a hook notes that it ran out of time.


def test_the_end_of_a_turn_starts_a_sync(folder_team):
    repo = folder_team.member("one")
    repo.run("sync")
    finish(repo, "A task")
    assert hook(repo, "Stop", "conversation") == ""
    wait_until(lambda: len(folder_team.events()) == 2)
