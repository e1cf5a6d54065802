"""The weight of each signal in `rank` and `gate`. Written by tests/bench/fit_recall.py."""

RANK = {
    "bm25": 4.2,
    "title_covered": 2.32,
    "head_covered": 2.01,
    "head_in_title": -1.34,
    "title_subject": 0.79,
    "phrases": 0.71,
    "spelling": 3.16,
}
GATE = {
    "bias": -13.2,
    "score": 0.47,
    "margin": 0.29,
    "log_margin": 2.29,
    "cosine": 5.67,
    "question_covered": -1.63,
    "title_subject": 0.55,
    "lone_term": -1.35,
    "identifiers": 1.83,
}
RANK_WITH_MEANING = {
    "bm25": 2.9,
    "title_covered": 1.8,
    "head_covered": 1.64,
    "head_in_title": -1.05,
    "title_subject": 0.56,
    "phrases": 0.67,
    "spelling": 2.87,
    "meaning": 6.38,
}
GATE_WITH_MEANING = {
    "bias": -13.68,
    "score": 0.42,
    "margin": 0.45,
    "log_margin": 2.15,
    "cosine": 3.59,
    "question_covered": -1.16,
    "title_subject": 0.55,
    "lone_term": -1.02,
    "identifiers": 1.7,
    "meaning": 3.19,
}
