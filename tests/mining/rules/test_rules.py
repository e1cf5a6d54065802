"""Which of a person's words are rules, and when one is ready. Every message here is made up."""

import json

import pytest
from support.conversations import heard, ok, user

from expcap.mining.rules.fold import repeated_requests, rules
from expcap.mining.rules.statements import Statement

READY = {
    "From now on write the failing test first.": "Write the failing test first.",
    "ok so um going forward keep functions short": "Keep functions short.",
    "The build went red again and from now on run the linter first": "Run the linter first.",
    "use python 3.12 from now on": "Use python 3.12.",
    "never edit the generated client": "Never edit the generated client.",
    "I told you to keep business logic out of the controllers": "Keep business logic out of the controllers.",
    "Each row has a name and a total. " * 20 + "Never amend a pushed commit.": "Never amend a pushed commit.",
    "Don't use pip. Use uv.": "Don't use pip. Use uv.",
    "Do not put emojis in commit messages.": "Do not put emojis in commit messages.",
    "use the imperative in commit titles": "Use the imperative in commit titles.",
    "Never force-push": "Never force-push.",
    "We always use pnpm here": "We always use pnpm here.",
    "No, use pnpm here, not npm": "Use pnpm here, not npm.",
    "remember: migrations get their own commit": "Migrations get their own commit.",
    "wait - we never commit straight to main": "We never commit straight to main.",
    "why did you skip the test? never skip a test to get CI green": "Never skip a test to get CI green.",
    "Add a CSV export. Always run the formatter before committing.": "Always run the formatter before committing.",
    "Never hardcode colors, always use the theme tokens": "Never hardcode colors, always use the theme tokens.",
    "You should have run the linter before committing.": "Run the linter before committing.",
    "I'd rather you didn't add dependencies without asking": "Do not add dependencies without asking.",
    "Don't push unless I ask": "Don't push unless I ask.",
    "in this repo we use conventional commits": "In this repo we use conventional commits.",
    "commit messages should always be lower case": "Commit messages should always be lower case.",
    "Whenever you add a flag, document it": "Whenever you add a flag, document it.",
    "pls use always the make targets": "Use always the make targets.",
    "以后提交之前先跑一遍测试": "以后提交之前先跑一遍测试。",
    "我们项目用 uv，别用 pip": "我们项目用 uv，别用 pip.",
    "注释一律用英文": "注释一律用英文。",
}
GUESSES = {
    "Could you please not edit existing migrations?": "Do not edit existing migrations.",
    "You shouldn't have edited the generated protobuf files.": "Do not edit the generated protobuf files.",
    "That's not right: migrations must be reversible.": "Migrations must be reversible.",
    "Shouldn't we use the existing retry helper?": "Use the existing retry helper.",
    "Thanks, but money should be Decimal rather than float": "Money should be Decimal rather than float.",
    "don't hardcode the port, read it from the config": "Don't hardcode the port, read it from the config.",
    "tests go in tests/unit, not next to the source": "Tests go in tests/unit, not next to the source.",
    "always show the sidebar": "Always show the sidebar.",
    "不对，不要硬编码端口": "不要硬编码端口。",
}
NO_RULES = [
    "Dont fix it, just check why its flaky",
    "don't change any code, just explain",
    "Or is there no good best practice",
    "make the button blue instead",
    "never do that again",
    "Should we always run the linter?",
    "never seen such an error",
    "never worked on my machine",
    "always fails on the second run",
    "no, the handler is never called",
    "Here is the review:\n\nNever swallow errors. Always validate input.",
    "## Review\n\n1. Never swallow errors.\n2. Always validate input.",
    "address the feedback\n> Never swallow errors",
    "You are a code reviewer. Never edit files. Always cite a line.",
    "Implement the export. " + "Each row has a name and a total. " * 20 + "Never write partial rows.",
    "以后会不会有问题？",
    "不要这样改",
    "以后再说",
    "每次都要登录，很烦",
    "We always get a timeout in CI",
    "in the future, we might add a cache",
    "remember that bug from yesterday",
]


def hints(found):
    return [(discovery.lesson.hint, discovery.is_ready) for discovery in found]


@pytest.mark.parametrize("before", [None, []])
@pytest.mark.parametrize("said", READY)
def test_a_standing_rule_is_ready_at_once_even_in_a_first_prompt(said, before):
    assert hints(rules(heard(said, before=before))) == [(READY[said], True)]


@pytest.mark.parametrize("said", GUESSES)
def test_a_lasting_correction_said_once_is_a_guess(said):
    assert hints(rules(heard(said))) == [(GUESSES[said], False)]


@pytest.mark.parametrize("said", NO_RULES)
def test_questions_pastes_and_words_about_one_task_are_no_rules_however_often_said(said):
    assert rules(heard(said)) == rules(heard(said, said, said)) == []


def test_our_own_means_is_a_rule_only_in_objecting():
    assert hints(rules(heard("No, use our logger."))) == [("Use our logger.", True)]
    assert rules(heard("Use our logger.", before=[])) == []


def test_a_guess_is_ready_once_another_conversation_has_it_and_keeps_its_key():
    said = heard("don't mock the database in the tests", "do not mock the database in tests")
    (once,), (twice,) = rules(said[:1]), rules(said)
    assert (once.is_ready, twice.is_ready, len(twice.places)) == (False, True, 2)
    assert (once.key, once.lesson) == (twice.key, twice.lesson)
    assert rules(said[::-1]) == [twice]
    assert not rules([said[0], said[0]])[0].is_ready


def test_asking_for_the_same_in_other_words_backs_a_guess():
    rule, request = "no, you should write tests with fixtures", "Write tests for the cart with fixtures"
    assert hints(rules(heard(rule))) == [("Write tests with fixtures.", False)]
    assert hints(rules(heard(rule, request))) == [("Write tests with fixtures.", True)]
    assert rules(heard(request, request)) == []


def test_a_rule_and_its_opposite_are_two():
    assert len(rules(heard("Use pnpm here, not npm", "Use npm here, not pnpm"))) == 2


def test_a_template_is_not_the_person_repeating_themselves():
    said = heard(*(f"Triage issue {n}. Never close issues. Commit and update the changelog." for n in range(5)))
    assert rules(said) == repeated_requests(said) == []


def test_what_keeps_being_asked_with_a_routine_step_is_a_rule():
    asked = ["commit this and update the changelog", "commit, then update changelog", "Commit. Update the changelog"]
    assert rules(heard(*asked[:2])) == []
    assert hints(rules(heard(*asked))) == [("When asked to commit, also update the changelog.", True)]
    assert rules(heard(*["commit, push and open a PR"] * 5)) == []


def test_a_declined_command_becomes_the_trigger():
    (found,) = rules(heard("No, use pnpm here, not npm.", before=[user("Set up"), ok("npm install")]))
    assert found.lesson.commands == ("npm",)


def test_repeated_requests_come_most_often_first_without_routine():
    noise = ["yes", "continue", "commit", "commit and push", "go ahead", "do it", "take a look"]
    said = heard(*noise * 5, *["update the docs"] * 3, *["reply to the review"] * 4, *["bump the version"] * 2)
    found = [(request.text, request.conversations) for request in repeated_requests(said)]
    assert found == [("Reply to the review", 4), ("Update the docs", 3)]


def test_a_statement_survives_json():
    said = heard("No, use pnpm here, not npm.", before=[user("Set up"), ok("npm install")])
    assert [Statement.from_json(json.loads(json.dumps(item.to_json()))) for item in said] == said
