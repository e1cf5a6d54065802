"""Recall sets as lessons and queries: the model-labelled ones in sets/, and public ones in a data folder."""

import hashlib
import json
import random
from pathlib import Path

OWN = Path(__file__).with_name("sets")
OWN_NAMES = ("chinese", "conventions", "habits", "project", "reworded")
SET_ASIDE = "reviews-aside"
SMALL_STORE = 20
QUERIES_PER_STORE = 10


def read_jsonl(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def own_sets():
    """Name -> (lessons, queries)."""
    sets = {}
    for name in OWN_NAMES:
        lessons, queries = sets[name] = [], []
        for line in (OWN / f"{name}.txt").read_text(encoding="utf-8").splitlines():
            if line.startswith("# "):
                title, _, content = line[2:].partition(" | ")
                lessons.append({"id": f"{name}-{len(lessons)}", "title": title, "content": content})
            elif line.startswith(("+ ", "- ")):
                relevant = [lessons[-1]["id"]] if line[0] == "+" else []
                queries.append({"id": f"q{len(queries)}", "text": line[2:], "relevant": relevant})
    return sets


def public_sets(data):
    """Name -> (lessons, queries), for each folder under DATA/recall that holds a set.

    Half of the queries of `reviews` make the set SET_ASIDE, on which nothing may be fitted or chosen.
    """
    sets = {
        path.parent.name: (read_jsonl(path), read_jsonl(path.with_name("queries.jsonl")))
        for path in sorted(Path(data).glob("recall/*/lessons.jsonl"))
    }
    if "reviews" in sets:
        lessons, queries = sets["reviews"]
        sets["reviews"] = lessons, [query for query in queries if not _is_set_aside(query)]
        sets[SET_ASIDE] = lessons, [query for query in queries if _is_set_aside(query)]
    return sets


def _is_set_aside(query):
    return hashlib.sha256(query["id"].encode()).digest()[0] % 2 == 1


def off_topic(data):
    return [{**query, "relevant": []} for query in read_jsonl(Path(data) / "recall/offtopic.jsonl")]


def small_stores(lessons, queries, unrelated, size=SMALL_STORE, per_store=QUERIES_PER_STORE):
    """(lessons, queries, unrelated queries) for stores that hold what a few queries need, padded to `size`."""
    by_id = {lesson["id"]: lesson for lesson in lessons}
    draw = random.Random(0)
    for start in range(0, len(queries), per_store):
        group = queries[start : start + per_store]
        ids = {name for query in group for name in query["relevant"]}
        while len(ids) < size:
            ids.add(draw.choice(lessons)["id"])
        yield [by_id[name] for name in sorted(ids)], group, draw.sample(unrelated, min(len(unrelated), 2 * per_store))
