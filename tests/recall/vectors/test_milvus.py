"""Real Milvus Lite, and a real `milvus-lite server` on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from support.endpoint import Endpoint
from support.servers import wait_until

from expcap.recall.vectors.search import searcher
from expcap.report import vectors
from expcap.store.store import Store
from expcap.store.vectors.milvus import Location, Milvus

pytestmark = pytest.mark.backends

TASK = "the checkout suite keeps timing out"
TOPICS = (("checkout", "purchase", "basket"), ("pnpm", "packages"))


def by_topic(text):
    """A model that knows two topics, and finds all other texts unrelated."""
    own = 2 + sum(text.encode()) % 62
    at = next((at for at, words in enumerate(TOPICS) if any(word in text.lower() for word in words)), own)
    return [float(position == at) for position in range(64)]


@pytest.fixture
def shop(repo):
    repo.lesson("checkout", "Checkout tests time out when the fraud mock is down", "Run `make mocks` first.")
    repo.lesson("pnpm", "Always use pnpm", kind="preference")
    return repo


@contextmanager
def serving(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = os.path.join(os.path.dirname(sys.executable), "milvus-lite")
    command = [program, "server", "--data-dir", str(folder), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as knock:
                    if knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield server, {"EXPCAP_RETRIEVAL_INDEX_URI": f"http://127.0.0.1:{port}"}
        finally:
            server.kill()


def counts(repo, *args, **options):
    synced = repo.json("sync-milvus", *args, **options)
    return synced["added"], synced["pruned"], synced["unchanged"]


def start(repo, task=TASK, **options):
    started = repo.json("auto-start", "--task", task, **options)
    return [item["asset_id"] for item in started["selected_assets"]], started["backend"], started.get("fallback", "")


def open_store(repo, deadline=None, **env):
    return Store(str(repo.path), repo.machine.env | env, deadline)


def test_sync_turns_lite_on_and_is_incremental(shop):
    shop.write(".env", "MILVUS_URI=not an address\nMILVUS_CONN_TIMEOUT=never\n")
    with socket.create_server(("127.0.0.1", 0)) as proxy:  # It never answers, so Lite must not go through it.
        done = shop.run("sync-milvus", env={"http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}"})
    assert (json.loads(done.stdout)["added"], done.stderr) == (2, "")
    assert start(shop) == (["checkout"], "milvus-lite", "")
    assert start(shop, env={"EXPCAP_RETRIEVAL_BACKEND": "sqlite"}) == (["checkout"], "sqlite", "")
    shop.lesson("pnpm", "Always use pnpm 9")
    assert counts(shop) == (1, 1, 1)
    (shop.path / ".expcap/control/lessons/checkout.md").unlink()
    assert start(shop) == ([], "milvus-lite", "")


def test_meaning_finds_what_words_miss_and_personal_notes_stay_home(shop, machine):
    capsule, library = machine.root / "capsule", machine.root / "library"
    shop.run("init", capsule)
    shop.run("remember", capsule, "--kind", "user", "--title", "Heron lease", "--text", "Renew the heron lease weekly")
    library.mkdir()
    (library / "walrus.md").write_text("# Drain the walrus queue before a restart\n")
    with Endpoint(by_topic, 64) as endpoint:
        env = {**endpoint.env, "EXPCAP_CAPSULE": str(capsule), "EXPCAP_SHARED_ASSET_STORE_URI": str(library)}
        assert start(shop, "purchase specs hang", env=env) == ([], "sqlite", "")
        assert counts(shop, env=env) == (2, 0, 0)
        queries = ["purchase specs hang", "Write a haiku about penguins", "drain the walrus queue", "my heron lease"]
        project = shop.api(**env)
        answers = list(project.search(queries))
        assert [answer["delivered"] for answer in answers[:3]] == [["checkout"], [], ["walrus"]]
        assert len(answers[3]["delivered"]) == 1
        assert counts(shop, "--include-shared", env=env) == (1, 0, 2)  # So this process has let go of the lock.
        assert not [text for text in endpoint.texts if "weekly" in text]
        assert len(endpoint.texts) == len(set(endpoint.texts))
        endpoint.faults = [401]
        delivered, backend, fallback = start(shop, env=env)
    assert (delivered, backend) == (["checkout"], "sqlite") and "OPENAI_API_KEY" in fallback


def test_a_limited_endpoint_gets_what_it_can_take_and_the_rest_is_named(shop):
    for number in range(25):
        shop.lesson(f"rule-{number}", f"Rule number {number}")
    shop.lesson("long", "A long one", "word " * 200)
    shop.lesson("banned", "Banned")

    def limit(request):
        is_refused = any(len(text) > 300 or "Banned" in text for text in request["input"])
        return 400 if is_refused or len(request["input"]) > 10 or "dimensions" in request else None

    with Endpoint(by_topic, 64) as endpoint:
        endpoint.limit = limit
        env = {"EXPCAP_EMBEDDING_PROVIDER": "openai", "OPENAI_BASE_URL": endpoint.env["EXPCAP_OPENAI_BASE_URL"]}
        done = shop.run("sync-milvus", env=env)
        assert json.loads(done.stdout)["added"] == 28
        assert "only the start of lesson long" in done.stderr and "no part of lesson banned" in done.stderr
        assert start(shop, "purchase specs hang", env=env) == (["checkout"], "milvus-lite", "")
        endpoint.limit = lambda request: None
        assert counts(shop, env=env) == (1, 0, 28)


@pytest.mark.parametrize(("count", "dimensions"), [(17_000, 4), (512, 4096)])
def test_many_rows_and_wide_ones_are_written_and_listed(shop, count, dimensions):
    store = open_store(shop)
    rows = [{"id": f"{number:032x}", "asset_id": "a", "vector": [1.0] * dimensions} for number in range(count)]
    for expected in (0, count):
        with closing(Milvus(store)) as milvus:
            milvus.open(Location.of(store, "test"), dimensions)
            assert len(milvus.ids("shop")) == expected
            milvus.add("shop", rows[expected:])


@contextmanager
def denying(uri, privileges):
    """Stand before a server, and refuse these calls in the words of Milvus's access control."""
    import grpc

    class Gate(grpc.GenericRpcHandler):
        def service(self, call):
            def answer(request, context):
                if privilege := privileges.get(call.method.rpartition("/")[2]):
                    context.abort(grpc.StatusCode.PERMISSION_DENIED, f"Privilege{privilege}: permission deny to dev")
                try:
                    return channel.unary_unary(call.method)(request)
                except grpc.RpcError as error:
                    return context.abort(error.code(), error.details())

            return grpc.unary_unary_rpc_method_handler(answer)

    with grpc.insecure_channel(uri.removeprefix("http://"), [("grpc.enable_http_proxy", 0)]) as channel:
        gate = grpc.server(ThreadPoolExecutor(2), [Gate()])
        port = gate.add_insecure_port("127.0.0.1:0")
        gate.start()
        try:
            yield {"EXPCAP_RETRIEVAL_INDEX_URI": f"http://127.0.0.1:{port}", "EXPCAP_RETRIEVAL_BACKEND": "milvus"}
        finally:
            gate.stop(0).wait()


def test_a_read_only_user_searches_and_is_told_which_privilege_a_sync_needs(shop, machine):
    privileges = {"CreateCollection": "CreateCollection", "LoadCollection": "Load", "Upsert": "Upsert"}
    with serving(machine.root / "server") as (_, admin), denying(*admin.values(), privileges) as reader:
        assert "denies this user CreateCollection" in shop.run("sync-milvus", env=reader, code=1).stderr
        shop.run("sync-milvus", env=admin)
        shop.lesson("seed", "Seed the database")
        assert start(shop, env=reader) == (["checkout"], "milvus", "")
        assert "denies this user Upsert" in shop.run("sync-milvus", env=reader, code=1).stderr


def test_a_held_lock_is_reported_with_its_holder(shop):
    with serving(shop.json("sync-milvus")["location"]) as (server, _):
        delivered, backend, fallback = start(shop)
        assert (delivered, backend) == (["checkout"], "sqlite") and "locked" in fallback
        assert vectors.describe(open_store(shop))["fallback"] == fallback
        ((_, status, detail, cure),) = vectors.probe(open_store(shop))
        assert status == "warn" and "LOCK" in detail and "never delete" in cure
        assert sys.platform != "linux" or f"process {server.pid}" in detail
    assert vectors.probe(open_store(shop))[0][1] == "ok"
    assert vectors.describe(open_store(shop))["fallback"] == ""


def test_benchmark_replays_past_activations(shop):
    start(shop)
    shop.run("feedback", "--help-signal", "supported_strong")
    start(shop, "install with pnpm")
    report = shop.json("benchmark-milvus", "--limit", "1")
    assert (report["backend"], report["judged"], report["hit_rate"], report["fts_hit_rate"]) == ("milvus-lite", 2, 1, 1)
    assert [(row["basis"], row["top_scores"][0]["asset_id"]) for row in report["samples"]] == [
        ("delivered", "pnpm"),
        ("helped", "checkout"),
    ]
    asked = ["--query", "pnpm", "--query", TASK, "--expect-kind", "preference", "--limit", "1", "--text"]
    assert "Milvus 50%, FTS alone 50%" in shop.run("benchmark-milvus", *asked).stdout
    described = vectors.describe(open_store(shop))
    assert (described["configured"], described["benchmark"]["hit_rate"]) == ("sqlite", 0.5)


def test_docs_have_vectors_too_and_crowd_out_no_lesson(shop):
    shop.write("README.md", "# Shop\n\n## Baskets\n\nEach basket expires after an hour.\n")
    shop.run("ingest-docs")
    report = shop.json("benchmark-milvus", "--query", "README ingest-docs codemap", "--expect-kind", "codemap")
    assert (report["backend"], report["sync"]["added"], report["hit_rate"]) == ("milvus-lite", 3, 1)
    assert "README.md:1-5 Baskets" in [item.get("pointer") for item in report["samples"][0]["top_scores"]]
    with Endpoint(by_topic, 64) as endpoint:
        assert counts(shop, env=endpoint.env) == (3, 0, 0)
        context = shop.json("auto-start", "--task", "purchase specs hang", env=endpoint.env)["rendered_context"]
        assert "See also: README.md:1-5 Baskets" in context
        shop.write("docs/many.md", "".join(f"# Basket {number}\n\nIt holds {number}.\n" for number in range(60)))
        assert start(shop, "purchase specs hang", env=endpoint.env) == (["checkout"], "milvus-lite", "")
        shop.run("ingest-docs", "--clear")
        assert counts(shop, env=endpoint.env) == (0, 61, 2)


def test_forgetting_a_lesson_removes_its_row_from_a_server(shop, machine):
    with serving(machine.root / "server") as (_, env):
        assert counts(shop, env=env) == (2, 0, 0)
        state = shop.runtime / "milvus.json"
        state.write_text(json.dumps({**json.loads(state.read_text()), "failure": "cleared by the next sync"}))
        shop.run("forget", "pnpm", env=env)
        wait_until(lambda: not json.loads(state.read_text())["failure"])
        assert counts(shop, env=env) == (0, 0, 1)


def test_a_server_keeps_projects_apart_and_may_die_midway(shop, machine):
    other = machine.repo("blog")
    other.lesson("drafts", "Checkout of drafts times out")
    with serving(machine.root / "server") as (server, env):
        env |= {"EXPCAP_MILVUS_COLLECTION": "team", "EXPCAP_RETRIEVAL_INDEX_TOKEN": "unused"}
        assert (counts(shop, env=env), counts(other, env=env)) == ((2, 0, 0), (1, 0, 0))
        answers = shop.api(**env).search([TASK] * 3)
        first = next(answers)
        server.kill()
        server.wait()
        assert (first["backend"], sorted(first["ranked"])) == ("milvus", ["checkout", "pnpm"])
        assert [(answer["backend"], answer["delivered"]) for answer in answers] == [("sqlite", ["checkout"])] * 2
        assert "check that it is running" in shop.run("sync-milvus", env=env, code=1).stderr


def test_a_server_that_never_answers_costs_a_hook_its_deadline_once(shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {
            "EXPCAP_RETRIEVAL_BACKEND": "milvus",
            "EXPCAP_RETRIEVAL_INDEX_URI": f"http://127.0.0.1:{silent.getsockname()[1]}",
        }
        answers = []
        for seconds in (1, 3600):
            with open_store(shop, time.monotonic() + seconds, **env) as store:
                answers.append(searcher(store, store.lessons.index).search(TASK))
        assert answers[0] == answers[1]
        assert len(answers[0].matches) == 1 and "did not answer in time" in answers[0].fallback
        assert start(shop, env=env)[:2] == (["checkout"], "sqlite")
