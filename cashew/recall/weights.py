"""Fitted weights. `scripts/fit_recall.py --write` rewrites this file."""

RANK = {
    "answer.name": 1.38,
    "answer.number": 2.10,
    "answer.time": 2.54,
    "causal": 1.45,
    "date": 3.90,
    "date.near": 2.50,
    "entity": 0.78,
    "identifier": 1.98,
    "link": 0.78,
    "meaning": 2.23,
    "source": 1.12,
    "speaker": 2.29,
    "speaker.self": 0.36,
    "substance.length": 0.86,
    "substance.name": 0.49,
    "substance.question": 0.61,
    "temporal.answer": 0.31,
    "temporal.back": 0.43,
    "temporal.further": 1.13,
    "temporal.next": 1.16,
    "temporal.note": 1.32,
    "temporal.note_words": 1.69,
    "temporal.second": 1.08,
    "temporal.words": 2.54,
    "words": 3.41,
}

RELEVANCE = {
    "base": -3.23,
    "closeness": 4.63,
    "covered": 1.68,
    "more_words": 2.29,
    "name": 1.12,
    "identifier": 0.41,
    "size": -0.74,
}
