"""Fit the weights in expcap/recall/ranking/weights.py: python tests/bench/fit_recall.py DATA [--write] [--meaning]

Needs numpy. Prints the figures of the fit, then those of each set under weights fitted without it. With --meaning,
which needs what embedding_server.py does, it fits the weights that apply beside real embeddings.
"""

import argparse
import random
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from recall_sets import SET_ASIDE, off_topic, own_sets, public_sets, small_stores

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

from expcap.model.lesson import Lesson  # noqa: E402
from expcap.recall.ranking import gate, rank  # noqa: E402
from expcap.recall.ranking import weights as fitted  # noqa: E402
from expcap.recall.ranking.question import Question  # noqa: E402
from expcap.recall.vectors import meaning  # noqa: E402
from expcap.store.lessons.documents import document  # noqa: E402
from expcap.store.lessons.index import Change, Index  # noqa: E402

RANK = ("bm25", "rare", "title_covered", "title_letters", "phrases")
GATE = (
    "bias",
    "score",
    "margin",
    "lead",
    "shared",
    "shared_in_title",
    "shared_in_body",
    "distinctive",
    "lone_term",
    "title_subject",
    "spelling",
    "lesson_length",
    "question_length",
)
# In F1, for each share of off-topic prompts that get a lesson. Four times that above the allowance.
OFF_TOPIC_COST = 0.3
OFF_TOPIC_ALLOWANCE = 0.025
RECALL_WEIGHT = 1.2  # Beside precision. A doubtful lesson is marked as uncertain.
CALIBRATION = 0.2  # How much true probabilities count beside F1.


class Case(NamedTuple):
    source: str
    group: str
    importance: float
    off_topic: bool
    answerable: bool
    question: Question
    contenders: list
    right: set


def stores(data):
    """Yield (set, situation, importance, lessons, queries, off-topic queries)."""
    unrelated, public = off_topic(data), public_sets(data)
    public.pop(SET_ASIDE, None)
    draw = random.Random(0)
    for name, (lessons, queries) in public.items():
        yield name, "large", 4, lessons, queries, unrelated
        others = [query["text"] for other in public if other != name for query in public[other][1]]
        for store, asked, strays in small_stores(lessons, queries, unrelated):
            yield name, "small", 6, store, asked, strays
            rambles = ["\n\n".join(draw.sample(others, count)) for count in (1, 2, 4, 8)]
            yield name, "long off-topic", 0.5, store, [], [{"text": text, "relevant": []} for text in rambles]
    filler = draw.sample([lesson for lessons, _ in public.values() for lesson in lessons], 500)
    foreign = [{**query, "relevant": []} for _, queries in public.values() for query in draw.sample(queries, 100)]
    for name, (lessons, queries) in own_sets().items():
        yield name, "whole", 3, lessons, queries, unrelated + foreign
        yield name, "among 500", 0.4, lessons + filler, queries, []
        padded = [{**query, "text": f"{query['text']}\n\n{draw.choice(foreign)['text']}"} for query in queries]
        yield name, "long prompt", 0.2, lessons, padded, []
        twins = [{**item, "id": f"twin-{item['id']}", "title": f"{item['title']}, as a rule"} for item in lessons]
        yield name, "with twins", 0.2, lessons + twins, [or_twins(query) for query in queries], []
        unanswered = [query for query in queries if not query["relevant"]]
        for store, asked, strays in small_stores(lessons, queries, unrelated + foreign, size=5, per_store=5):
            yield name, "of 5", 0.3, store, asked, strays + draw.sample(unanswered, 20)
        for query in queries:  # A near miss follows the lesson that it nearly matches.
            if query["relevant"]:
                alone = [lesson for lesson in lessons if lesson["id"] in query["relevant"]]
            yield name, "of 1", 0.3, alone, [query], []


def or_twins(query):
    twins = [f"twin-{name}" for name in query["relevant"]]
    return {**query, "relevant": query["relevant"] + twins}


def model():
    from embedding_server import encoder

    return encoder()


def nearest(encode, text, vectors, keys):
    """Return what a vector index would answer."""
    cosines = vectors @ encode(meaning.of_query(text))
    baseline = meaning.baseline([encode(text).tolist() for text in meaning.UNRELATED])
    return {
        keys[at]: meaning.similarity(float(cosines[at]), baseline) for at in (-cosines).argsort()[: meaning.NEAREST]
    }


def cases(data, encode=None):
    for source, situation, importance, rows, queries, unrelated in stores(data):
        lessons = [Lesson(id=row["id"], title=row["title"], hint=row["content"]) for row in rows]
        index = Index("", print)
        index.apply("set", [Change(file=item.id, stamp="1", documents=(document(item),)) for item in lessons])
        texts = dict(index.database.rows("SELECT id, text FROM lessons"))
        keys = [texts[item.id] for item in lessons]
        if encode:
            vectors = np.array([encode(meaning.of_lesson(item)) for item in lessons])
        for number, query in enumerate(queries + unrelated):
            question = Question(index, query["text"])
            similarities = nearest(encode, query["text"], vectors, keys) if encode else {}
            contenders = rank.rank(index, question, similarities)
            right = {texts[name] for name in query["relevant"]}
            group = f"{source} {situation}"
            yield Case(source, group, importance, number >= len(queries), bool(right), question, contenders, right)


def fit_rank(cases, names):
    """Fit a softmax over each shortlist, by Newton's method."""
    weights = np.zeros(len(names))
    lists = []
    for case in cases:
        wanted = np.array([item.key in case.right for item in case.contenders])
        if wanted.any():
            lists.append((np.array([[item.signals[name] for name in names] for item in case.contenders]), wanted))
    for _ in range(8):
        gradient = weights.copy()
        curvature = np.eye(len(names))
        for signals, wanted in lists:
            scores = signals @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            centred = signals - chances @ signals
            gradient -= centred[wanted].mean(0)
            curvature += centred.T * chances @ centred
        weights -= np.linalg.solve(curvature, gradient)
    return dict(zip(names, weights.round(2).tolist()))


def reorder(cases, weights):
    for case in cases:
        for item in case.contenders:
            item.score = rank.weigh(item.signals, weights)
        case.contenders[:] = rank.best_first(case.contenders)


def fit_gate(cases, names, steps=600):
    """Climb the gradient of a smooth F1 in each group, less the cost of off-topic deliveries, plus some likelihood."""
    groups = {case.group: case.importance for case in cases}
    number = {name: at for at, name in enumerate(groups)}
    importance = np.array(list(groups.values())) / sum(groups.values())
    answerable = np.bincount([number[case.group] for case in cases], [case.answerable for case in cases]).clip(1)
    unrelated = np.bincount([number[case.group] for case in cases], [case.off_topic for case in cases]).clip(1)
    cases = [case for case in cases if case.contenders]
    group = np.array([number[case.group] for case in cases])
    off = np.array([case.off_topic for case in cases])
    rows = [gate.signals(case.question, case.contenders, case.contenders[0]) for case in cases]
    raw = np.array([[row[name] for name in names] for row in rows], float)
    mean = np.r_[0, raw.mean(0)[1:]]
    # Signals that go together, made independent, so that a few steps are enough.
    whiten = np.eye(len(names))
    whiten[1:, 1:] = np.linalg.inv(np.linalg.cholesky(np.cov(raw[:, 1:].T))).T
    signals = (raw - mean) @ whiten
    right = np.array([any(item.key in case.right for item in gate.close_to_best(case.contenders)) for case in cases])
    weights = np.zeros(len(names))
    velocity = energy = 0
    for step in range(steps):
        logit = signals @ weights
        sent = sigmoid(2.5 * (logit - np.log(gate.DELIVER / (1 - gate.DELIVER))))
        total = np.bincount(group, sent * ~off) + RECALL_WEIGHT * answerable
        f1 = 2 * np.bincount(group, sent * right) / total
        cost = OFF_TOPIC_COST * np.where(np.bincount(group, sent * off) / unrelated > OFF_TOPIC_ALLOWANCE, 4, 1)
        gain = importance[group] * np.where(off, -(cost / unrelated)[group], (2 * right - f1[group]) / total[group])
        gradient = signals.T @ (gain * 2.5 * sent * (1 - sent) + CALIBRATION * (right - sigmoid(logit)) / len(cases))
        velocity = 0.9 * velocity + 0.1 * gradient
        energy = 0.99 * energy + 0.01 * gradient**2
        weights += 0.1 * (1 - step / steps) * velocity / np.sqrt(energy + 1e-16)
    weights = whiten @ weights
    weights[0] -= weights @ mean
    return dict(zip(names, weights.round(2).tolist()))


def sigmoid(values):
    return (1 + np.tanh(values / 2)) / 2


def fit(training, everything, suffix):
    """Fit on `training`, and put the weights in force for `everything`."""
    training = [case for case in training if case.source != "reworded"]  # Words cannot answer it.
    extra = ("meaning",) if suffix else ()
    weights = fit_rank(training, RANK + extra)
    setattr(fitted, f"RANK{suffix}", weights)
    reorder(everything, weights)
    setattr(fitted, f"GATE{suffix}", fit_gate(training, GATE + extra))


def report(cases):
    for name in dict.fromkeys(case.group for case in cases):
        print(f"  {name:24} {figures([case for case in cases if case.group == name])}")


def figures(cases):
    hits = []
    deliveries = []
    strays = []
    right = 0
    for case in cases:
        admitted = {contender.key for contender, _ in gate.admit(case.question, case.contenders)}
        if case.answerable:
            hits.append(any(contender.key in case.right for contender in case.contenders[:3]))
        if case.off_topic:
            strays.append(bool(admitted))
        elif admitted:
            deliveries.append(len(admitted))
            if admitted & case.right:
                right += 1
    given = max(1, len(deliveries))
    if not hits:
        return f"off-topic {np.mean(strays):.3f}"
    text = (
        f"hit@3 {np.mean(hits):.3f}  precision {right / given:.3f}  recall {right / len(hits):.3f}"
        f"  F1 {2 * right / (len(deliveries) + len(hits)):.3f}  lessons {sum(deliveries) / given:.2f}"
    )
    if strays:
        text += f"  off-topic {np.mean(strays):.3f}"
    return text


def write():
    lines = ['"""The weight of each signal in `rank` and `gate`. Written by tests/bench/fit_recall.py."""', ""]
    for name in ("RANK", "GATE", "RANK_WITH_MEANING", "GATE_WITH_MEANING"):
        lines += [f"{name} = {{", *(f'    "{key}": {value},' for key, value in getattr(fitted, name).items()), "}"]
    (ROOT / "expcap/recall/ranking/weights.py").write_text("\n".join(lines) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--meaning", action="store_true")
    args = parser.parse_args()
    suffix = "_WITH_MEANING" if args.meaning else ""
    everything = list(cases(args.data, model() if args.meaning else None))
    fit(everything, everything, suffix)
    print("Fitted on every set")
    report(everything)
    if args.write:
        write()
    print("Each set left out of the fit")
    for source in dict.fromkeys(case.source for case in everything):
        fit([case for case in everything if case.source != source], everything, suffix)
        report([case for case in everything if case.source == source])


if __name__ == "__main__":
    main()
