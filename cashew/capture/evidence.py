from dataclasses import replace

from cashew.capture.durable import is_durable, sentences_of


def lasting(messages, episodes, *, imported):
    if imported:
        return []
    return [
        d
        for d in sentences_of(
            [replace(e, form="statement", item=None, type=None, words_only=False) for e in episodes], []
        )
        if is_durable(d)
    ]
