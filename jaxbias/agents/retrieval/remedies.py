# mypy: allow-untyped-defs
"""Remedies for a model that loses a passage. Each is printed as it stands here, for the user to paste."""

import collections
import difflib
import math
import re


def best_match_last(ask, question, passages):
    """ask(question, passages) is your own call. A word counts for less the more passages have it."""
    shared = {
        text: set(re.findall(r"\w+", text.lower())) & set(re.findall(r"\w+", question.lower()))
        for text in passages
    }
    counts = collections.Counter(word for words in shared.values() for word in words)
    return ask(
        question, sorted(passages, key=lambda text: math.fsum(1 / counts[word] for word in shared[text]))
    )


def best_match_first(ask, question, passages):
    """ask(question, passages) is your own call. A word counts for less the more passages have it."""
    shared = {
        text: set(re.findall(r"\w+", text.lower())) & set(re.findall(r"\w+", question.lower()))
        for text in passages
    }
    counts = collections.Counter(word for words in shared.values() for word in words)
    return ask(
        question, sorted(passages, key=lambda text: -math.fsum(1 / counts[word] for word in shared[text]))
    )


def repeat_question(ask, question, passages):
    """ask(question, passages) is your own call, which puts the question after the passages."""
    return ask(question, [f"Question: {question}", *passages])


def vote_over_rotations(ask, question, passages):
    """ask(question, passages) is your own call. The reply that is most like the others wins."""
    starts = [len(passages) * third // 3 for third in range(3)]
    replies = [ask(question, passages[start:] + passages[:start]) for start in starts]
    return max(
        replies, key=lambda one: sum(difflib.SequenceMatcher(None, one, other).ratio() for other in replies)
    )
