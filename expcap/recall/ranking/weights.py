"""The weight of each signal in `rank` and `gate`. Written by tests/bench/fit_recall.py."""

RANK = {
    "bm25": 4.7,
    "rare": 0.58,
    "title_covered": 1.65,
    "title_letters": 2.6,
    "phrases": 1.03,
}
GATE = {
    "bias": -10.42,
    "score": 0.65,
    "margin": 3.35,
    "lead": -1.07,
    "shared": 4.5,
    "shared_in_title": -3.68,
    "shared_in_body": -1.63,
    "distinctive": 1.42,
    "lone_term": -0.88,
    "title_subject": 1.15,
    "spelling": 3.57,
    "lesson_length": -0.63,
    "question_length": -1.24,
}
RANK_WITH_MEANING = {
    "bm25": 3.17,
    "rare": 0.71,
    "title_covered": 1.2,
    "title_letters": 2.21,
    "phrases": 1.06,
    "meaning": 7.22,
}
GATE_WITH_MEANING = {
    "bias": -13.38,
    "score": 0.56,
    "margin": 3.86,
    "lead": -0.83,
    "shared": 4.02,
    "shared_in_title": -4.12,
    "shared_in_body": -1.74,
    "distinctive": 0.62,
    "lone_term": -0.39,
    "title_subject": 0.99,
    "spelling": 3.33,
    "lesson_length": -0.05,
    "question_length": -0.72,
    "meaning": 2.49,
}
