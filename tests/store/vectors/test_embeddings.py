"""Embeddings, and recall when Milvus is off or cannot be had. Nothing here needs the milvus extra."""

import hashlib
import json
import subprocess
import sys
import time
from email.utils import formatdate

import jsonschema
import pytest
from support.endpoint import Endpoint
from support.harness import PROGRAM, ROOT, made_up

from expcap.report import vectors
from expcap.store.store import Store
from expcap.store.vectors import address, embeddings
from expcap.store.vectors.limits import Unavailable
from expcap.store.vectors.milvus import Location

NO_SERVER = {"EXPCAP_RETRIEVAL_BACKEND": "milvus"}


@pytest.fixture
def endpoint():
    with Endpoint(lambda text: [3.0 * len(text), 4.0 * len(text), float(text.startswith("up"))], 3) as server:
        yield server


def open_store(repo, deadline=None, **env):
    return Store(str(repo.path), {**repo.machine.env, **env}, deadline)


def embed(repo, endpoint, texts, deadline=None, **env):
    embedder = embeddings.embedder(open_store(repo, deadline, **{**endpoint.env, **env}))
    try:
        return embedder.embed(texts)
    finally:
        embedder.close()


def test_hash_vectors_are_the_same_everywhere():
    code = hashlib.sha256(b"mock").digest()
    expected = [(1.0 if code[1] & 1 else -1.0) if at == code[0] % 128 else 0.0 for at in range(128)]
    assert embeddings.Hashed().embed(["The mocks", "the"]) == [expected, [1.0] + [0.0] * 127]


def test_texts_are_batched_ordered_and_cached(repo, endpoint):
    key = made_up(30)
    texts = ["up", *(f"text {number}" for number in range(100)), "up"]
    first = embed(repo, endpoint, texts, OPENAI_API_KEY=key)
    assert [len(request["input"]) for request in endpoint.requests] == [64, 37]
    assert {(request["path"], request["authorization"]) for request in endpoint.requests} == {
        ("/v1/embeddings", f"Bearer {key}")
    }
    assert first[1] == pytest.approx([0.6, 0.8, 0]) and first[0] == first[-1] != first[1]
    assert embed(repo, endpoint, [*texts, "new"])[:-1] == first
    assert endpoint.requests[2]["input"] == ["new"]
    assert repo.machine.files_holding(key) == repo.machine.files_holding("text 42") == []


def test_a_busy_endpoint_is_asked_again_and_a_fixed_size_model_without_dimensions(repo, endpoint):
    endpoint.faults = [429, 503, 400]
    assert len(embed(repo, endpoint, ["one"])) == 1
    assert ["dimensions" in request for request in endpoint.requests] == [True, True, True, False]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([429] * 9, "HTTP 429; try again later"),
        ([401], "check OPENAI_API_KEY"),
        ([302], "HTTP 302"),
        ([b"<html>"], "other than embeddings"),
        ([b'{"data": []}'], "other than embeddings"),
        ([b'{"data": [{"embedding": [1, NaN, 0]}]}'], "other than embeddings"),
        ([b'{"data": [{"embedding": [1, 0]}]}'], "set EXPCAP_OPENAI_EMBEDDING_DIM=2"),
        (["hang"], "timed out"),
    ],
)
def test_a_faulty_endpoint_is_named_with_its_cure(repo, endpoint, faults, message):
    endpoint.limit = lambda request: faults[0]
    with pytest.raises(Unavailable, match=message):
        embed(repo, endpoint, ["one"], deadline=time.monotonic() + (0.3 if faults == ["hang"] else 30))


@pytest.mark.parametrize("url", ["file:///etc", "127.0.0.1:1", "http://["])
def test_an_endpoint_must_be_an_http_address(repo, endpoint, url):
    with pytest.raises(Unavailable, match="EXPCAP_OPENAI_BASE_URL cannot be understood"):
        embed(repo, endpoint, ["one"], EXPCAP_OPENAI_BASE_URL=url)


def longest(request):
    return max(map(len, request["input"]))


LIMITS = {
    "texts": lambda request: 400 if len(request["input"]) > 10 else None,
    "one text": lambda request: 422 if len(request["input"]) > 1 else None,
    "bytes": lambda request: 413 if len(json.dumps(request)) > 1000 else None,
    "tokens": lambda request: 400 if longest(request) > 100 else None,
    "batch size": lambda request: (500, b"input is too large to process") if longest(request) > 100 else None,
    "no dimensions": lambda request: 422 if "dimensions" in request or len(request["input"]) > 10 else None,
    "cut short": lambda request: b'{"data": [{"embedding": [1, 0, 0]}]}' if len(request["input"]) > 10 else None,
}


@pytest.mark.parametrize("limit", LIMITS)
def test_lower_limits_are_found_by_trying(repo, endpoint, limit):
    endpoint.limit = LIMITS[limit]
    texts = ["long " * 300, *(f"{'up' * (number % 2)} text {number}" for number in range(40))]
    found = embed(repo, endpoint, texts)
    assert all(found) and [vector[2] > 0 for vector in found] == [text.startswith("up") for text in texts]
    assert ("dimensions" in endpoint.requests[-1]) == (limit != "no dimensions")


@pytest.mark.parametrize("status", [400, 500])
def test_a_refused_text_stops_no_other(repo, endpoint, status):
    endpoint.limit = lambda request: status if "bad" in request["input"] else None
    assert [bool(vector) for vector in embed(repo, endpoint, ["bad", "one", "two"])] == [False, True, True]
    endpoint.requests.clear()
    assert (embed(repo, endpoint, ["bad"]), endpoint.requests) == ([[]], [])


def test_an_endpoint_that_refuses_everything_is_not_asked_for_each_text(repo, endpoint):
    endpoint.limit = lambda request: 400
    with pytest.raises(Unavailable, match="EXPCAP_OPENAI_EMBEDDING_MODEL"):
        embed(repo, endpoint, [f"text {number}" for number in range(100)])
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize(("asked", "pause"), [("60", 60), ("1.5", 1.5), ("a date", 30), ("soon", 0.25)])
def test_retry_after_is_obeyed(repo, endpoint, monkeypatch, asked, pause):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    endpoint.faults = [429]
    endpoint.retry_after = formatdate(1_000_030, usegmt=True) if asked == "a date" else asked
    assert all(embed(repo, endpoint, ["one"])) and pauses == [pause]


def test_a_model_of_one_size_needs_no_setting(repo, endpoint):
    del endpoint.env["EXPCAP_OPENAI_EMBEDDING_DIM"]
    assert len(embed(repo, endpoint, ["one"])[0]) == 3
    assert vectors.describe(open_store(repo, **endpoint.env))["embedding_profile"] == "openai-test-model-3"


HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


@pytest.mark.parametrize(
    ("env", "saved", "url", "key"),
    [
        ({"OPENAI_BASE_URL": HERE}, {}, HERE, "shared"),
        ({"OPENAI_API_BASE": HERE}, {}, HERE, "shared"),
        ({"OPENAI_BASE_URL": HERE, "EXPCAP_OPENAI_BASE_URL": THERE}, {}, THERE, ""),
        ({"OPENAI_BASE_URL": HERE, "EXPCAP_OPENAI_BASE_URL": f"{HERE}/"}, {}, f"{HERE}/", "shared"),
        ({"OPENAI_BASE_URL": HERE, "OPENAI_API_KEY": ""}, {"openai_api_key": "own"}, HERE, ""),
        ({}, {"openai_base_url": THERE, "openai_api_key": "own"}, THERE, "own"),
        ({"EXPCAP_OPENAI_BASE_URL": HERE}, {"openai_base_url": THERE, "openai_api_key": "own"}, HERE, "shared"),
        ({"AZURE_OPENAI_ENDPOINT": HERE}, {}, "", ""),
    ],
)
def test_a_key_goes_only_where_its_own_settings_point(repo, env, saved, url, key):
    (repo.machine.home / ".expcap").mkdir(exist_ok=True)
    (repo.machine.home / ".expcap/config.json").write_text(json.dumps(saved))
    found = address.configured(open_store(repo, **{"OPENAI_API_KEY": "shared", **env}))
    assert (found.url, found.key) == (url, key)


def test_a_dropped_variable_does_not_turn_to_the_default(repo, endpoint, monkeypatch):
    url = endpoint.env.pop("EXPCAP_OPENAI_BASE_URL")
    endpoint.env["OPENAI_API_KEY"] = made_up(30)
    with Endpoint(endpoint.embed, 3) as default:
        monkeypatch.setattr(address, "HOSTED_URL", default.env["EXPCAP_OPENAI_BASE_URL"])
        with pytest.raises(Unavailable, match="a hook cannot tell"):
            embed(repo, endpoint, ["one"], time.monotonic() + 30)
        with pytest.raises(Unavailable, match="AZURE_OPENAI_ENDPOINT points away"):
            embed(repo, endpoint, ["one"], AZURE_OPENAI_ENDPOINT=url)
        embed(repo, endpoint, ["one"], OPENAI_BASE_URL=url)
        for deadline in (time.monotonic() + 30, None):
            with pytest.raises(Unavailable, match=f"made at {url.removesuffix('/v1')}"):
                embed(repo, endpoint, ["two"], deadline)
        assert (endpoint.texts, default.texts) == (["one"], [])
        embed(repo, endpoint, ["two"], **default.env)
        embed(repo, endpoint, ["three"], time.monotonic() + 30)
        assert default.texts == ["two", "three"]


@pytest.mark.parametrize("name", ["2026-team", "a" * 300])
def test_a_collections_name_follows_milvus_rules(repo, name):
    store = open_store(repo, EXPCAP_MILVUS_COLLECTION=name)
    first, second = (Location.of(store, profile).collection for profile in ("one", "two"))
    assert first != second and first.isidentifier() and len(first) <= 255


def test_without_a_key_the_hosted_service_gives_way_to_hash(repo):
    store = open_store(repo, EXPCAP_EMBEDDING_PROVIDER="openai", **NO_SERVER)
    assert vectors.describe(store)["embedding_profile"] == "hash-token-sha256-signhash-128"
    assert [row[:2] for row in vectors.probe(store) if "OPENAI_API_KEY" in row[2]] == [("embeddings", "warn")]


def test_each_profile_has_its_own_index(repo):
    store = open_store(repo, EXPCAP_EMBEDDING_PROVIDER="openai", OPENAI_API_KEY=made_up(30))
    profile = embeddings.embedder(store).profile
    assert profile == "openai-text-embedding-3-small-128"
    modelled, hashed = Location.of(store, profile), Location.of(store, embeddings.Hashed.profile)
    assert modelled.uri != hashed.uri and modelled.collection != hashed.collection


def test_credentials_are_not_described(repo):
    secret = made_up(20)
    uri = f"http://user:{secret}@127.0.0.1:1/?token={secret}"
    described = vectors.describe(open_store(repo, EXPCAP_RETRIEVAL_INDEX_URI=uri, **NO_SERVER))
    assert (described["configured"], described["location"]) == ("milvus", "http://127.0.0.1:1/")
    assert secret not in json.dumps(described)


def test_recall_falls_back_and_says_why(repo):
    repo.lesson("pnpm", "Always use pnpm")
    started = repo.json("auto-start", "--task", "install with pnpm", env=NO_SERVER)
    assert (started["selected_count"], started["backend"]) == (1, "sqlite")
    assert "EXPCAP_RETRIEVAL_INDEX_URI" in started["fallback"]
    assert "EXPCAP_RETRIEVAL_INDEX_URI" in vectors.describe(open_store(repo, **NO_SERVER))["fallback"]
    assert "EXPCAP_RETRIEVAL_INDEX_URI" in repo.run("sync-milvus", env=NO_SERVER, code=1).stderr
    assert "fallback" not in repo.json("auto-start", "--task", "install with pnpm")  # Neither turned it on.

    report = repo.json("benchmark-milvus", env=NO_SERVER)
    assert (report["backend"], report["hit_rate"], report["fts_hit_rate"]) == ("sqlite", None, 1)
    assert "Fallback: " in repo.run("benchmark-milvus", "--text", env=NO_SERVER).stdout
    schema = json.loads((ROOT / "schema/milvus-state.schema.json").read_text())
    jsonschema.validate(json.loads((repo.runtime / "milvus.json").read_text()), schema)


@pytest.mark.parametrize(("content", "cure"), [('{"format_version": 2}', "upgrade expcap"), ("{", "milvus.json")])
def test_an_unreadable_state_file_does_not_stop_recall(repo, content, cure):
    repo.lesson("pnpm", "Always use pnpm")
    repo.run("list")
    (repo.runtime / "milvus.json").write_text(content)
    started = repo.json("auto-start", "--task", "install with pnpm")
    assert started["selected_count"] == 1 and cure in started["fallback"]
    assert cure in vectors.describe(open_store(repo))["fallback"]


def run_python(repo, *options, **env):
    command = [sys.executable, *options, PROGRAM[1], "auto-start", "--task", "install with pnpm"]
    return subprocess.run(
        command, cwd=repo.path, env=repo.machine.env | env, capture_output=True, text=True, check=True
    )


def test_a_missing_extra_is_named(repo):
    repo.lesson("pnpm", "Always use pnpm")
    started = json.loads(run_python(repo, "-S", EXPCAP_RETRIEVAL_BACKEND="milvus-lite").stdout)
    assert started["selected_count"] == 1 and "pip install '.[milvus]'" in started["fallback"]


def test_a_project_without_milvus_imports_none_of_it(repo):
    repo.lesson("pnpm", "Always use pnpm")
    imported = run_python(repo, "-X", "importtime").stderr
    assert "expcap.recall.ranking.rank" in imported and "vectors" not in imported
