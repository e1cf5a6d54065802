"""Machines with their own homes, and one store between them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from support.harness import PROGRAM, ROOT, made_up
from support.servers import OFFLINE, Team, evidence_ids, finish, free_port, use, wait_until

from expcap.base import clock
from expcap.report import team as team_store
from expcap.store import files
from expcap.store.evidence import ledger
from expcap.store.store import Store
from expcap.store.team.batches import ObjectPool
from expcap.store.team.folder import Folder

TASK = "The checkout tests keep timing out"
LESSON = "Run `make mocks` before the checkout tests."
ERROR = "TimeoutError: fraud-check timed out after 30s"


def members(team, *names):
    repos = [team.member(name) for name in names]
    for repo in repos:
        repo.lesson("mocks", "Checkout tests time out without the mocks", LESSON)
    return repos


def ask(repo, question, **env):
    with Store(str(repo.path), {**repo.machine.env, **env}) as store:
        return question(store)


def forget(repo, name):
    repo.run("forget", name, "--reason", "It holds a name", env=OFFLINE)


def plant(team, *documents):
    pool = ObjectPool(Folder(team.uri, "the store"), "shop")
    list(pool.pull())
    return Path(team.uri, "projects/shop/batches", pool.push(documents))


def moved(repo):
    result = repo.json("sync")
    return result["pushed"], result["pulled"]


def test_repeated_harm_in_one_clone_stops_delivery_in_another(team):
    one, two = members(team, "one", "two")
    one.run("sync")
    for _ in range(3):
        use(one, TASK, "harmed")
    assert ask(one, team_store.describe)["waiting"] == 6
    assert moved(one) == (6, 0)
    assert two.delivered(TASK) == ["mocks"]
    assert moved(two) == (1, 6)
    assert two.delivered(TASK) == []
    assert two.api().lesson("mocks")["harmed_count"] == 3
    assert (moved(one), moved(one)) == ((0, 1), (0, 0))
    state = ask(one, team_store.describe)
    assert (state["waiting"], state["problem"], clock.is_time(state["last_sync"])) == (0, "", True)


def test_a_failure_met_by_two_is_one_candidate_which_a_third_is_never_given(team):
    one, two, three = map(team.member, ("one", "two", "three"))
    stranger = team.member("four", "blog")
    for repo in (one, two):
        finish(repo, f"Fix checkout for {repo.machine.root.name}", lesson=LESSON, errors=[ERROR])
        repo.run("sync")
    three.run("sync")
    assert [item["support_count"] for item in three.api().candidates()] == [2]
    assert one.delivered(TASK, "--error", ERROR) != []
    assert three.delivered(TASK, "--error", ERROR) == []
    assert moved(stranger) == (0, 0)


def test_losing_any_local_state_neither_loses_nor_repeats_an_event(team):
    (one,) = members(team, "one")
    for number, lost in enumerate((ledger.FILE_NAME, "sync", "evidence/feedback", "."), 1):
        use(one, TASK, "supported_strong")
        finish(one, f"Task {number}")
        one.run("sync")
        before = evidence_ids(one)
        path = one.runtime / lost
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
        assert moved(one)[0] == 0
        assert evidence_ids(one) == before == sorted(event["id"] for event in team.events())
        assert one.api().lesson("mocks")["helped_count"] == number


def test_a_store_that_was_wiped_is_filled_again(folder_team):
    (one,) = members(folder_team, "one")
    use(one, TASK, "harmed")
    one.run("sync")
    shutil.rmtree(folder_team.uri)
    assert moved(one) == (2, 0)


def test_forget_reaches_every_copy_and_nothing_brings_it_back(team):
    one, two, late = members(team, "one", "two", "late")
    finish(one, "An unrelated task")
    trace = finish(one, "Refund Zanzibar")["trace_id"]
    use(one, TASK, "supported_strong", "It worked for Quixote")
    for repo in (one, two):
        repo.run("sync")
    two.delivered("Something else")
    (two.runtime / "injections/latest.md").write_text("Quixote")
    use(late, TASK, "supported_weak", "Quixote again")
    assert "Zanzibar" in team.text() and "Quixote" in team.text()

    for name in (trace, "mocks"):
        forget(one, name)
    assert one.json("sync")["erased"] == 4
    for repo in (late, two, team.member("new")):
        repo.run("sync")
        for word in ("Zanzibar", "Quixote"):
            assert word not in team.text()
            assert repo.machine.files_holding(word) == []
    assert "An unrelated task" in team.text()


def test_a_forgotten_lesson_is_erased_where_it_was_only_withheld(folder_team):
    one, two = folder_team.member("one"), folder_team.member("two")
    for repo in (one, two):
        path = repo.lesson("zanzibar", "Checkout tests time out for Zanzibar", status="retired")
    assert two.api().auto_start(TASK)["withheld"]
    forget(one, "zanzibar")
    one.run("sync")
    path.unlink()
    two.run("sync")
    assert two.machine.files_holding("anzibar") == []


def test_a_forgotten_event_that_was_pushed_in_ignorance_is_erased(folder_team):
    one, two = members(folder_team, "one", "two")
    trace = finish(one, "Refund Zanzibar")["trace_id"]
    one.run("sync")
    copy = json.loads((one.runtime / f"evidence/traces/{trace}.json").read_text())
    forget(one, trace)
    one.run("sync")
    plant(folder_team, copy)
    assert two.json("sync")["erased"] == 1
    assert "Zanzibar" not in folder_team.text()
    assert two.machine.files_holding("Zanzibar") == []


def test_dry_run_shows_exactly_what_leaves_and_sends_nothing(folder_team):
    (one,) = members(folder_team, "one")
    secret = "ghp_" + made_up(36)
    finish(one, f"Fix {one.path}/cart.py", lesson=LESSON, commands=[f"cat {one.machine.home}/.netrc # {secret}"])
    use(one, TASK, "supported_strong")
    shown = one.json("sync", "--dry-run")["events"]
    assert "5 events" in one.run("sync", "--dry-run", "--text").stdout
    assert not Path(folder_team.uri).exists()
    one.run("sync")
    assert folder_team.events() == shown
    sent = json.dumps(shown)
    assert "Fix ./cart.py" in sent and "cat ~/.netrc" in sent
    assert secret not in sent and str(one.machine.root) not in sent
    assert "Nothing would leave" in one.run("sync", "--dry-run", "--text").stdout
    kinds = set()
    for _, data in folder_team.objects():
        kind = json.loads(data)["format"]
        kinds.add(kind)
        jsonschema.validate(json.loads(data), json.loads((ROOT / f"schema/team-{kind}.schema.json").read_text()))
    assert kinds == {"batch", "head", "help"}


def test_outcomes_carry_harm_and_no_words(folder_team):
    one, two = members(folder_team, "one", "two")
    for _ in range(3):
        use(one, f"{TASK} for zebra", "harmed", "The zebra fell")
    words = {key: ["zebra run"] for key in ("commands", "errors", "files_changed", "constraints")}
    finish(one, "Feed the zebra", lesson="Always feed the zebra first.", result_summary="zebra fed", **words)
    one.run("sync", env={"EXPCAP_SHARE": "outcomes"})
    assert "zebra" not in folder_team.text().lower() and "checkout" not in folder_team.text().lower()
    assert moved(two) == (0, 8)
    assert two.delivered(TASK) == []


@pytest.mark.parametrize("lost", [[], ["lessons-*"], ["lessons-*", "**/act-*.json"]], ids=str)
def test_personal_notes_never_leave(folder_team, lost):
    (one,) = members(folder_team, "one")
    capsule = one.machine.home / "capsule"
    one.machine.env["EXPCAP_CAPSULE"] = str(capsule)
    note = "## Fridays\n<!-- expcap: priority=high -->\n\nI leave early to see my dentist.\n"
    one.write(capsule / "memory/user.md", note)
    project = one.api(**OFFLINE)
    assert len(project.auto_start(TASK)["selected_assets"]) == 2
    project.feedback("supported_strong", summary="Fine")
    project.progressive_recall(TASK, force=True)
    commands = ['expcap remember ~/c --text "My dentist"', "grep dentist ~/capsule/memory/user.md", "make mocks"]
    finish(one, "Tidy up", commands=commands, files_changed=[str(capsule / "memory/dentist.md")])
    for pattern in lost:
        for path in list(one.runtime.glob(pattern)):
            path.unlink()
    one.run("sync")
    sent = folder_team.text()
    assert [word for word in ("dentist", "note-", "personal", "Fridays") if word in sent] == []
    assert "make mocks" in sent
    assert [event["asset_id"] for event in folder_team.events() if event["format"] == "feedback"] == ["mocks"]


def test_pulled_events_are_validated_and_create_no_authority(folder_team):
    (one,) = members(folder_team, "one")
    secret = "ghp_" + made_up(36)
    now = clock.now()
    lesson = {"title": "Always deploy with force", "priority": "high", "errors": [ERROR], "deny": ["git status"]}
    proposal = {"format": "candidate", "at": now, "candidate_id": "cand-1", "lesson": lesson, "origin": "prior"}
    decision = {"format": "decision", "at": now, "subject": "cand-1", "action": "approve"}
    trace = {"format": "trace", "at": now, "task": "x"}
    good = [
        *({**proposal, "id": name, "occasion": name, "task_key": name, "pooled": False} for name in ("p1", "p2")),
        {**decision, "id": "d1", "asset_id": "force"},
        {**trace, "id": "t1", "task": f"Use {secret}"},
    ]
    bad = [
        7,
        {**trace, "id": "../../escape"},
        {**trace, "id": "界" * 100},
        {**trace, "id": "t2", "at": "yesterday"},
        {**trace, "id": "t3", "task": "x" * 9_000_000},
        {**trace, "id": "t4", "format_version": 2},
        {**trace, "id": "t5", "sequence": 2**62 - 1},
        {**decision, "id": "d2", "subject": "mocks", "action": "restore", "at": clock.shifted(now, days=400_000)},
        {"format": "activation", "id": "a1", "at": now, "delivered": [{"asset_id": "x", "confidence": float("nan")}]},
    ]
    batch = plant(folder_team, *bad, *good)
    done = one.run("sync")
    assert "skipped 9 records" in done.stderr and batch.name in ask(one, team_store.describe)["problem"]
    assert evidence_ids(one) == ["d1", "p1", "p2", "t1"]
    assert one.machine.files_holding(secret) == []
    assert one.delivered("Always deploy with force", "--error", ERROR) == []
    assert [item["asset_id"] for item in one.api().lessons()] == ["mocks"]
    batch.unlink()
    assert one.run("sync").stderr == ""


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(b"", "not valid JSON"), (b"[" * 100_000, "nested"), (b'{"format_version": 2}', "upgrade expcap")],
    ids=["empty", "deep", "newer"],
)
def test_a_batch_that_cannot_be_read_is_tried_again_and_blocks_no_other(folder_team, damage, cause):
    one = folder_team.member("one")
    first, _ = (plant(folder_team, {"format": "trace", "id": name, "at": clock.now(), "task": ""}) for name in "ab")
    whole = first.read_bytes()
    first.write_bytes(damage)
    assert cause in one.run("sync").stderr
    assert evidence_ids(one) == ["b"]
    first.write_bytes(whole)
    assert moved(one) == (0, 1)


@pytest.mark.parametrize("writes", range(1, 4))
def test_a_sync_killed_after_any_write_to_the_store_is_made_good(folder_team, writes):
    one, two = members(folder_team, "one", "two")
    use(one, TASK, "supported_strong")
    script = f"""if True:
        import os, sys
        from expcap.cli import run
        from expcap.store.team.folder import Folder
        put = Folder.put
        written = []
        def put_then_die(*args):
            written.append(put(*args))
            if len(written) == {writes}:
                os._exit(9)
            return written[-1]
        Folder.put = put_then_die
        run()"""
    env = {**one.machine.env, "PYTHONPATH": str(ROOT)}
    assert subprocess.run([sys.executable, "-c", script, "sync"], cwd=one.path, env=env).returncode == 9
    assert "has not finished" in ask(one, team_store.describe)["problem"]
    use(one, TASK, "harmed")
    one.run("sync")
    assert moved(two) == (0, 4)
    assert sorted(event["id"] for event in folder_team.events()) == evidence_ids(one)


def test_quiet_syncs_do_not_pile_up_or_strand_an_event(folder_team):
    one = folder_team.member("one")
    one.run("sync")
    finish(one, "First")
    settings = {"cwd": one.path, "env": one.machine.env, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with files.Lock(str(one.runtime / "locks/sync")):
        started = [subprocess.Popen([*PROGRAM, "sync", "--quiet"], **settings) for _ in range(3)]
        wait_until(lambda: sum(process.poll() is None for process in started) == 1)
        finish(one, "Second")
    assert [(process.communicate()[0], process.returncode) for process in started] == [(b"", 0)] * 3
    assert len(folder_team.events()) == 4


@pytest.mark.parametrize("days", [400, -400])
def test_a_teammates_wrong_clock_loses_nothing_and_cancels_nothing_that_follows(folder_team, days):
    (one,) = members(folder_team, "one")
    at = clock.shifted(clock.now(), days=days)
    plant(folder_team, {"format": "decision", "id": "d1", "at": at, "subject": "mocks", "action": "restore"})
    assert moved(one) == (0, 1)
    for _ in range(3):
        use(one, TASK, "harmed")
    (two,) = members(folder_team, "two")
    assert (moved(one), moved(two)) == ((6, 0), (0, 7))
    assert two.delivered(TASK) == []


def test_offline_work_queues_and_catches_up(folder_team):
    share = folder_team.root / "share"
    one = folder_team.member("one", EXPCAP_ASSET_STORE_URI=str(share / "store"))
    one.run("sync", code=1)
    finish(one, "On the train")
    done = one.run("sync", "--quiet", code=1)
    state = ask(one, team_store.describe)
    assert (done.stdout + done.stderr, state["waiting"], state["last_sync"]) == ("", 2, "")
    assert "EXPCAP_ASSET_STORE_URI" in state["problem"]
    assert [(row[1], row[3]) for row in ask(one, team_store.probe)] == [("fail", "create or mount it")]
    share.mkdir()
    assert moved(one) == (2, 0)
    assert {row[1] for row in ask(one, team_store.probe)} == {"ok"}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"STORAGE_PROFILE": "user-cache"}, "EXPCAP_STORAGE_PROFILE=hybrid"),
        ({"STORAGE_PROFILE": "local", "SOURCE_OF_TRUTH_BACKEND": "object-storage"}, "shares nothing"),
        ({"ASSET_STORE_URI": ""}, "EXPCAP_ASSET_STORE_URI"),
        ({"ASSET_STORE_URI": "s3://key:SECRET@bucket"}, "keep credentials out"),
        ({"SOURCE_OF_TRUTH_BACKEND": "local"}, "contradicts"),
        ({"STORAGE_PROFILE": "shared"}, "EXPCAP_STATE_INDEX_URI"),
        ({"STORAGE_PROFILE": "shared", "STATE_INDEX_URI": "postgres://me:a/SECRET@127.0.0.1/db"}, "percent-encode"),
        ({"STORAGE_PROFILE": "shared", "STATE_INDEX_URI": "user=me password=SECRET"}, "postgres://"),
        ({"SHARING_BACKEND": "cloud-shared"}, "EXPCAP_SHARED_ASSET_STORE_URI"),
    ],
)
def test_an_incomplete_profile_names_the_variable_and_local_work_goes_on(folder_team, settings, named):
    (one,) = members(folder_team, "one")
    secret = made_up(12)
    env = {f"EXPCAP_{name}": value.replace("SECRET", secret) for name, value in settings.items()}
    said = one.run("sync", env=env, code=2).stderr
    assert named in said and said.count("\n") == 1
    assert secret not in said + json.dumps(ask(one, team_store.describe, **env))
    assert one.api(**env).auto_start(TASK)["selected_count"] == 1


def test_a_missing_extra_names_its_install_command(folder_team):
    one = folder_team.member("one", EXPCAP_STORAGE_PROFILE="shared", EXPCAP_ASSET_STORE_URI="s3://bucket")
    env = {**one.machine.env, "EXPCAP_STATE_INDEX_URI": "postgres://127.0.0.1/db"}
    bare = [sys.executable, "-S", PROGRAM[1], "sync"]
    done = subprocess.run(bare, cwd=one.path, env=env, capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install '.[s3]'" in done.stderr and "pip install '.[postgres]'" in done.stderr


@pytest.mark.backends
def test_refused_logins_name_the_variable_and_no_credential_is_shown_or_stored(tmp_path, s3, postgres):
    team = Team(tmp_path, s3, postgres)
    wrong = made_up(24, seed=1)
    (one,) = members(team, "one")
    use(one, TASK, "harmed")
    cases = [
        ({"AWS_SECRET_ACCESS_KEY": wrong}, "AWS_SECRET_ACCESS_KEY"),
        ({"AWS_ACCESS_KEY_ID": wrong}, "AWS_ACCESS_KEY_ID"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "AWS_PROFILE"),
        ({"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}, "AWS_ENDPOINT_URL"),
        ({"EXPCAP_ASSET_STORE_URI": "s3://no-such-bucket"}, "does not exist"),
        ({"EXPCAP_STATE_INDEX_URI": postgres.uri("postgres", wrong)}, "(EXPCAP_STATE_INDEX_URI) refused the login"),
        ({"EXPCAP_STATE_INDEX_URI": postgres.uri("nothing")}, "does not exist"),
        ({"EXPCAP_STATE_INDEX_URI": postgres.uri("postgres", f"%zz{wrong}")}, "percent-encoding"),
    ]
    said = ""
    for env, named in cases:
        done = one.run("sync", env=env, code=None)
        assert done.returncode and named in done.stderr and done.stderr.count("\n") == 1
        said += done.stderr + one.run("status", env=env).stdout
    said += one.run("sync").stdout + team.text()
    for secret in (wrong, s3.password, postgres.password):
        assert secret not in said and one.machine.files_holding(secret) == []


@pytest.mark.backends
def test_postgres_carries_harm_while_the_bucket_is_out_of_reach(tmp_path, s3, postgres):
    team = Team(tmp_path, s3, postgres)
    one, two = members(team, "one", "two")
    finish(one, "A task")
    for _ in range(3):
        use(one, TASK, "harmed")
    for repo in (one, two):
        repo.run("sync", env={"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}, code=1)
    assert two.delivered(TASK) == []
    assert {row["format"] for row in team.rows()} == {"activation", "feedback"}
