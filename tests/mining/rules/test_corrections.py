"""Telling a correction from a new request. Every message here is made up."""

import pytest
from support.conversations import edit, heard, ok, refuse, reply, user

from expcap.mining.rules.corrections import find_corrections, looks_like_correction
from expcap.mining.rules.fold import rules

PASSING = [
    "No, make the button blue instead",
    "that's not the wording I wanted, say 'Sign in'",
    "Rename it to fetchUser instead of getUser",
    "it's still failing",
    "That didn't work, same error",
    "no, I meant the other file",
    "revert that last change",
    "Don't commit yet",
    "don't do that",
    "let's not bother with Windows for now",
    "wait, why did you delete the README?",
    "you missed the second call site",
    "no need to add a test for this one",
    "hmm, this seems overkill",
    "that's wrong, the total should be 12",
    "no, use 30 instead of 60",
    "don't push it, I will",
    "还是报错",
    "不对，标题颜色改成蓝色",
    "这次先不要提交",
]
NOT_CORRECTIONS = [
    "Add a CSV export. Don't change the public API.",
    "Now write tests for the parser",
    "thanks, looks good",
    "continue",
    "yes please",
    "Can you explain why the cache is never invalidated?",
    "The login page always redirects to /home. Can you look into it?",
    "Users should not be able to delete other people's orders. Implement that.",
    "Replace moment with dayjs instead of date-fns in the new package, and add tests for the date helpers.",
    "I don't know which is better, what do you think?",
    "No problem, go ahead",
    "never mind, I found it",
    "Stop the dev server and commit",
    "why not",
    "Why does the build take so long?",
    "Great. Next, make sure the docs build too",
    "Is there a way to run these in parallel?",
    "commit and push",
    "yes, do that instead",
    "Actually, let's also add a --json flag",
    "make sure the tests pass and then commit",
    "remember the bug from yesterday? it's back",
    "When the token is expired, return 401 instead of 500",
    "Error: do not call setState in render\n    at App (app.js:3)",
    "Here is the log:\n```\nNo, never do this instead\n```",
    "The app shows the wrong total when the cart is empty",
    "Do we always need the second query here? Just curious.",
    "ok now let's do the same for the orders endpoint",
    "帮我加一个导出功能，不要改现有接口",
    "这样写对不对？",
    "好的，继续",
    "我们用户反馈登录很慢，查一下原因",
]


def corrections(*steps):
    return list(find_corrections([user("Fix the cart total"), edit("cart.py"), *steps]))


@pytest.mark.parametrize("said", PASSING)
def test_a_passing_correction_is_listed_but_is_no_rule(said):
    assert len(corrections(reply("Done."), user(said))) == 1
    assert rules(heard(said)) == []


@pytest.mark.parametrize("said", NOT_CORRECTIONS)
def test_an_ordinary_message_is_no_correction(said):
    assert not looks_like_correction(said)
    assert corrections(reply("Done."), user(said)) == []
    assert rules(heard(said)) == []


def test_the_first_prompt_has_nothing_to_correct():
    assert list(find_corrections([user("Never use tabs in the new parser"), reply("Fine.")])) == []


def test_no_is_only_an_answer_after_a_question():
    assert corrections(reply("Shall I push?"), user("No, that is all for the cart")) == []
    assert corrections(reply("Shall I push?"), user("No, never push without a review"))


def test_words_said_in_refusing_a_call_are_a_correction_unless_they_end_the_work():
    (found,) = corrections(
        refuse("npm install", "can we use our own wrapper script?"), ok("./tools/wrapper.sh install")
    )
    assert found.about.output == "npm install"
    assert corrections(refuse("git push"), user("the staging branch first"))
    assert corrections(refuse("git push", "I'll do it myself")) == []
    assert corrections(refuse("git push"), user("continue")) == []


def test_a_subagents_prompt_is_not_a_person():
    assert corrections(reply("Done."), user("Never edit files; only report").replace(agent="helper")) == []
