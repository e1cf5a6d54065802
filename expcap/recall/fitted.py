"""The weight of each signal in `rank` and `gate`. Written by tests/bench/fit_recall.py."""

RANK = {
    "bm25": 4.14,
    "title_covered": 2.38,
    "head_covered": 2.06,
    "head_in_title": -1.27,
    "title_subject": 0.86,
    "phrases": 0.68,
    "spelling": 2.81,
}
GATE = {
    "bias": -12.1,
    "score": 0.35,
    "margin": 0.27,
    "log_margin": 2.01,
    "cosine": 5.49,
    "title_evidence": 2.35,
    "title_subject": 0.41,
    "lone_term": -1.54,
    "identifiers": 1.9,
}
RANK_WITH_MEANING = {
    "bm25": 2.79,
    "title_covered": 1.86,
    "head_covered": 1.76,
    "head_in_title": -0.88,
    "title_subject": 0.62,
    "phrases": 0.68,
    "spelling": 2.61,
    "meaning": 6.44,
}
GATE_WITH_MEANING = {
    "bias": -12.58,
    "score": 0.29,
    "margin": 0.43,
    "log_margin": 1.93,
    "cosine": 3.0,
    "title_evidence": 2.66,
    "title_subject": 0.25,
    "lone_term": -1.11,
    "identifiers": 1.96,
    "meaning": 4.26,
}
