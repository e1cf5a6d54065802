"""How matches are merged and judged, among approved lessons and among what evidence adds."""

from expcap.model.lesson import Lesson
from expcap.recall import matching
from expcap.recall.pipeline import MOST_DELIVERED, Recall
from expcap.recall.query import Query
from expcap.store.lessons.documents import document
from expcap.store.lessons.index import Change, Index
from expcap.store.store import Store

ERROR = "TimeoutError: fraud-check timed out in the checkout sandbox"


def found(lessons, query, **options):
    """Return how each lesson that matches was matched, by its id."""
    index = Index("", print)
    index.apply("test", [Change(file=lesson.id, stamp="1", documents=(document(lesson),)) for lesson in lessons])
    matches = matching.find(index, query, **options).matches
    return {entry.lesson.id: matches[key].by for key, entry in index.entries(matches).items()}


def test_in_a_learned_index_only_errors_and_words_count():
    lessons = [
        Lesson(id="error", title="Start the mock", errors=("fraud-check timed out",)),
        Lesson(id="command", title="Warm the cache", commands=("make deploy",)),
        Lesson(id="path", title="Keep migrations small", paths=("db/**",)),
        Lesson(id="priority", title="Prefer pnpm", priority="high"),
    ]
    query = Query(errors=(ERROR,), commands=("make deploy",), files=("db/one.sql",))
    assert found(lessons, query) == {lesson.id: lesson.id for lesson in lessons}
    assert found(lessons, query, learned=True) == {"error": "error"}


def test_only_an_approved_error_trigger_silences_words():
    lessons = [
        Lesson(id="exact", title="Start the mock", errors=("TimeoutError: fraud-check",)),
        Lesson(id="similar", title="The fraud-check timed out in the checkout sandbox"),
    ]
    assert found(lessons, Query(errors=(ERROR,))) == {"exact": "error"}
    assert found(lessons, Query(errors=(ERROR,)), learned=True) == {"exact": "error", "similar": "text"}


def test_every_approved_match_can_be_judged_and_no_candidate_is_among_them(repo):
    names = [f"rule-{number}" for number in range(MOST_DELIVERED + 2)]
    for name in names:
        repo.lesson(name, f"Keep to {name}", priority="high")
    candidate = repo.propose("Run make mocks before the checkout tests", "--error", ERROR)
    query = Query(task="Look into it", errors=(ERROR,))
    with Store(str(repo.path), repo.machine.env) as store:
        recall = Recall(store)
        assert sorted(judged.lesson.id for judged in recall.judge_approved(query)) == names
        assert len(recall.select(query).chosen) == MOST_DELIVERED
        assert [choice.lesson.id for choice in recall.select(query.replace(with_priors=False)).chosen] == [candidate]
