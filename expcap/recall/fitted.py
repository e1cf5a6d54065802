"""The weight of each signal in `rank` and `gate`. Written by tests/bench/fit_recall.py."""

RANK = {
    "bm25": 4.18,
    "title_covered": 2.42,
    "head_covered": 2.03,
    "head_in_title": -1.1,
    "title_subject": 0.9,
    "phrases": 0.74,
    "spelling": 2.78,
}
GATE = {
    "bias": -12.03,
    "score": 0.33,
    "margin": 0.27,
    "log_margin": 1.95,
    "cosine": 5.52,
    "title_evidence": 2.3,
    "title_subject": 0.38,
    "lone_term": -1.51,
    "identifiers": 1.95,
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
    "identifiers": 1.97,
    "meaning": 4.26,
}
