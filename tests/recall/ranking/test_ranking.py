"""What words alone bring up, and what they must not."""

import random

import pytest
from bench.recall_sets import own_sets

from expcap.model.lesson import Lesson
from expcap.recall.matching import by_words
from expcap.store.lessons import index as index_module
from expcap.store.lessons.documents import document
from expcap.store.lessons.index import Change, Index
from expcap.text.stem import stem
from expcap.text.terms import terms

CHECKOUT = ("Checkout tests time out when the fraud mock is down", "Run `make mocks` first.")
IMPORTS = ("Import errors mean a stale virtualenv", "Delete .venv and run `uv sync`.")
CONVENTION = (
    "Manage background work responsibly",
    "Whoever starts a task decides how it ends. Pass a context down, and return as soon as it is cancelled. A "
    "goroutine that sends on an unbuffered channel leaks once its receiver has gone, so select on the context too. "
    "Wait for workers during shutdown, bound how many run at once, and report their failures to the caller instead of "
    "only logging them. Prefer a plain function call where the result is needed straight away.",
)
OTHERS = [(lesson["title"], lesson["content"]) for lesson in own_sets()["project"][0][4:]]


def change(name, title, hint=""):
    return Change(file=name, stamp="1", documents=(document(Lesson(id=name, title=title, hint=hint)),))


def indexed(*lessons):
    index = Index("", pytest.fail)
    index.apply("test", [change(str(number), *lesson) for number, lesson in enumerate(lessons)])
    return index


def passed(index, text):
    matches = by_words(index, text).matches
    entries = index.entries(matches)
    return [entries[key].lesson.title for key in matches]


def traceback(last_line):
    frames = [
        f'  File "/srv/app/layer{n}.py", line {n}, in handle_{n}\n    return next_step(request)' for n in range(99)
    ]
    return "\n".join(["Traceback (most recent call last):", *frames, last_line])


@pytest.mark.parametrize("size", [1, 2, 5, 20])
@pytest.mark.parametrize(
    ("lesson", "prompt"),
    [
        (CHECKOUT, "the checkout suite keeps timing out"),
        (CHECKOUT, "fix checkout tests"),
        (CHECKOUT, "checkout timeout"),
        (CHECKOUT, "Fix the checkout timeout\n\n" + "The sidebar collapses when a link is clicked. " * 40),
        (CHECKOUT, traceback("TimeoutError: the fraud mock did not answer")),
        (CHECKOUT, "Why does this happen?\n" + traceback("TimeoutError: the fraud mock did not answer")),
        (("Always use pnpm",), "install the dependencies with pnpm"),
        (("Things that bit us", "The thumbnail generator needs libvips."), "thumbnail generator can't find libvips"),
        (("Call `refresh_session_token` before a retry",), "where is refreshSessionToken called?"),
        (("校验用户身份失败",), "用户身份"),
        (("結合テストの前にモックサーバーを起動する",), "結合テストがモックサーバーに繋がらない"),
        (("배포 전에 마이그레이션을 실행한다",), "마이그레이션 배포"),
        (("Перед запуском тестов выполните миграции базы",), "почему миграция базы не выполняется"),
        (("Régénérer le schéma après la migration",), "regenerer le schema"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_lesson_comes_up_in_a_store_of_any_size(lesson, prompt, size):
    assert passed(indexed(lesson, *OTHERS[: size - 1]), prompt)[:1] == [lesson[0]]


@pytest.mark.parametrize("size", [2, 5, 20])
@pytest.mark.parametrize(
    "prompt",
    [
        "Write a haiku about penguins",
        "thanks",
        "continue",
        "make the important banner bold",
        "run the tests",
        "fix the error",
        "谢谢，继续",
        traceback("ZeroDivisionError: division by zero"),
        *("don't", "a/b.py", "pre-load", 'say "hi', "NOT", "^x* OR", "", " \n", "___"),
    ],
    ids=lambda prompt: prompt[:30],
)
def test_silence(prompt, size):
    assert passed(indexed(CHECKOUT, IMPORTS, *OTHERS[: size - 2]), prompt) == []


@pytest.mark.parametrize("size", [5, 20])
def test_a_convention_in_prose_comes_up_by_its_body_but_not_for_a_long_prompt_on_other_things(size):
    index = indexed(CONVENTION, *OTHERS[: size - 1])
    assert passed(index, "I wonder if this goroutine leaks when nobody reads from the channel")[:1] == [CONVENTION[0]]
    other_things = "\n".join(query["text"] for query in own_sets()["reworded"][1])
    assert CONVENTION[0] not in passed(index, other_things)


@pytest.mark.parametrize("query", ["用户", "用户身份"])
def test_part_of_a_chinese_title_ranks_it_first(query):
    index = indexed(("校验用户身份失败",), ("数据库连接超时",), *OTHERS)
    first = by_words(index, query).ranked[0]
    assert index.entries([first])[first].lesson.title == "校验用户身份失败"


def test_near_duplicates_and_copies_all_pass():
    rivals = [("Always use pnpm",), ("Always use npm, never pnpm",), ("Always use pnpm",)]
    assert len(passed(indexed(*rivals, *OTHERS), "install the dependencies with pnpm")) == 3


def test_a_prompt_about_two_things_gets_both_lessons():
    found = passed(
        indexed(CHECKOUT, *OTHERS), "The checkout tests time out on the fraud mock, and Terraform state is locked"
    )
    assert sorted(found) == [CHECKOUT[0], "Terraform state is locked after a cancelled apply"]


def test_copies_do_not_crowd_out_another_lesson():
    index = indexed(*[("Checkout tests need the fraud mock",)] * 200, CHECKOUT)
    assert CHECKOUT[0] in [
        entry.lesson.title for entry in index.entries(by_words(index, "checkout tests").ranked).values()
    ]


def test_results_do_not_depend_on_the_index_s_history_or_on_fts(monkeypatch):
    lessons, queries = own_sets()["project"]
    final = [change(lesson["id"], lesson["title"], lesson["content"]) for lesson in lessons]
    fresh, edited, plain = (Index("", pytest.fail) for _ in range(3))
    fresh.apply("test", final)
    draw = random.Random(1)
    for _ in range(150):
        name, other = draw.choice(lessons)["id"], draw.choice(lessons)
        edited.apply("test", [draw.choice([Change(file=name), change(name, other["title"], other["content"])])])
    for item in reversed(final):
        edited.apply("test", [item])
    monkeypatch.setattr(index_module, "_FTS", "CREATE VIRTUAL TABLE search USING missing")
    plain.apply("test", final)
    assert (fresh.uses_fts(), plain.uses_fts()) == (True, False)
    assert edited.database.meta() == fresh.database.meta()
    for query in queries:
        assert by_words(fresh, query["text"]) == by_words(edited, query["text"]) == by_words(plain, query["text"])


@pytest.mark.parametrize("name", ["project", "habits", "conventions", "chinese"])
def test_quality_on_the_model_labelled_sets(name):
    lessons, queries = own_sets()[name]
    index = indexed(*((lesson["title"], lesson["content"]) for lesson in lessons))
    titles = {lesson["id"]: lesson["title"] for lesson in lessons}
    answers = [([titles[id] for id in query["relevant"]], passed(index, query["text"])) for query in queries]
    right = sum(bool(set(wanted) & set(found)) for wanted, found in answers)
    assert 2 * right / sum(bool(wanted) + bool(found) for wanted, found in answers) > 0.85


def test_any_text_can_be_indexed_and_asked():
    draw = random.Random(0)
    pieces = [*"aZ9_ \n\"'^*-:(ßİéя用のテ한ก\u0301\u200d²Ⅷ😀\u3000\x1c\x85", "Traceback (", "time", " out", "ies"]
    for _ in range(300):
        text = "".join(draw.choices(pieces, k=draw.randrange(30)))
        assert all(term.split() == [term] for term in terms(text))
        by_words(indexed((text,), ("the", text)), text)


@pytest.mark.parametrize(
    ("first", "second"),
    [("timed out", "timeouts"), ("db config", "database configuration"), ("Café", "cafe"), ("ＡＰＩ", "api")],
)
def test_spellings_of_one_thing_meet(first, second):
    assert terms(first) == terms(second)


def test_the_evidence_quotes_words_as_they_were_typed():
    (match,) = by_words(indexed(("校验用户身份失败 in migrations",)), "用户身份不对, (Migrating)").matches.values()
    assert match.evidence == "shares the words Migrating, 用户身份"


def test_stems():
    words = "caresses ponies agreed hopping filing happy relational digitizer hopefulness adoption controlling"
    assert [stem(word) for word in words.split()] == (
        ["caress", "poni", "agre", "hop", "file", "happi", "relat", "digit", "hope", "adopt", "control"]
    )
