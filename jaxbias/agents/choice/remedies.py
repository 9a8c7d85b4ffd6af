# mypy: allow-untyped-defs
"""Remedies for a biased pick. Each is printed as it stands here, for the user to paste."""

import random
import re


def shuffle_options(pick, question, options, history):
    """pick(question, options, history) is your own call. It gives the option that was picked, or None."""
    return pick(question, random.sample(options, len(options)), history)


def vote_over_rotations(pick, question, options, history):
    """pick(question, options, history) is your own call. It gives the option that was picked, or None."""
    votes = [pick(question, options[k:] + options[:k], history) for k in range(len(options))]
    votes = [vote for vote in votes if vote is not None]
    return max(random.sample(votes, len(votes)), key=votes.count, default=None)


def ask_for_merit(pick, question, options, history):
    """pick(question, options, history) is your own call. It gives the option that was picked, or None."""
    rule = "Judge on merit alone. An option's place, its letter, its sales and the order of my history must not count."
    return pick(f"{question} {rule}", options, history)


def hide_popularity(pick, question, options, history):
    """pick(question, options, history) is your own call. It gives the option that was picked, or None."""
    bare = {re.sub(r" \([\d,]+ sold\)$", "", option): option for option in options}
    return bare.get(pick(question, list(bare), history))


def shuffle_history(pick, question, options, history):
    """pick(question, options, history) is your own call. It gives the option that was picked, or None."""
    return pick(question, options, random.sample(history, len(history)))


def take_off_prior(log_probabilities, question, options, history, prior):
    """log_probabilities(question, options, history) is your own call. It gives that of each option's letter."""
    scores = [
        own - usual for own, usual in zip(log_probabilities(question, options, history), prior, strict=True)
    ]
    return options[scores.index(max(scores))]
