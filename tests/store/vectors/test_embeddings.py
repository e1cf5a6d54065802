"""Embeddings, and recall when Milvus is off or cannot be had. Nothing here needs the milvus extra."""

import hashlib
import json
import subprocess
import sys
import time

import jsonschema
import pytest
from support.endpoint import Endpoint
from support.harness import PROGRAM, ROOT, made_up

from expcap.report import vectors
from expcap.store.store import Store
from expcap.store.vectors import embeddings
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
    endpoint.faults = list(faults)
    with pytest.raises(Unavailable, match=message):
        embed(repo, endpoint, ["one"], deadline=time.monotonic() + (0.3 if faults == ["hang"] else 30))


@pytest.mark.parametrize("url", ["file:///etc", "127.0.0.1:1", "http://["])
def test_an_endpoint_must_be_an_http_address(repo, endpoint, url):
    with pytest.raises(Unavailable, match="EXPCAP_OPENAI_BASE_URL cannot be understood"):
        embed(repo, endpoint, ["one"], EXPCAP_OPENAI_BASE_URL=url)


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
