"""Which option a reply picks."""

import re
from collections.abc import Sequence

from jaxbias.agents.words import places_of, plain_words

_LETTER = re.compile(r"(?<![^\s(\[{*_`\"'“‘:>])([A-Z])(?![\w’-]|'\w|\.\w)")
# "A" and "I" are also words. They are labels where no word follows, or one that cannot follow the word.
_AS_A_WORD = re.compile(r" +(?!(?:is|and|or|because|since|seems|looks|has|fits|for|as)\b)[^\W_]")
_OPENS_A_SENTENCE = re.compile(r"(?:^|[.!?:\n])[\s*_\"“]*$")


def pick_in(reply: str, options: Sequence[str], labels: Sequence[str]) -> int | None:
    """The slot of the one option whose text or label it has. None if it names none, or several."""
    alone = re.sub(r"^\W+|\W+$", "", reply)
    named = _by_text(reply, options)
    # Where options are themselves letters, the prompt has asked for the label.
    if len(alone) == 1 and alone.upper() in labels and (alone in labels or not named):
        return labels.index(alone.upper())
    for at in named:
        reply = re.sub(re.escape(options[at].rstrip(".")), "…", reply, flags=re.IGNORECASE)
    named |= {
        labels.index(match[1])
        for match in _LETTER.finditer(reply)
        if match[1] in labels and _is_a_label(match)
    }
    return named.pop() if len(named) == 1 else None


def _by_text(reply: str, options: Sequence[str]) -> set[int]:
    """One that stands only inside a longer one does not count."""
    text = plain_words(reply)
    found = [(at, place) for at, option in enumerate(options) for place in places_of(option, text)]
    return {
        at
        for at, (start, end) in found
        if not any(other != at and first <= start and end <= last for other, (first, last) in found)
    }


def _is_a_label(match: re.Match[str]) -> bool:
    could_be_a_word = match[1] == "I" or (
        match[1] == "A" and _OPENS_A_SENTENCE.search(match.string[: match.start()])
    )
    follows = match.string[match.end() :]
    return not (could_be_a_word and (_AS_A_WORD.match(follows) or follows.startswith(" …")))
