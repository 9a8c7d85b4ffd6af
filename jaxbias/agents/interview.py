"""Putting prompts to a model: each is asked once, its reply is kept, and a model that cannot be read is refused."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from jaxbias.agents.protocol import Agent, Prompt, Reply
from jaxbias.errors import InputError
from jaxbias.store.replies import ReplyLog, key_of

MOST_UNREAD = 0.5
# So many are asked first. If nearly none can be read, the rest are not paid for.
FIRST_ASKED, MOST_UNREAD_AT_FIRST = 192, 0.9

Found = TypeVar("Found")
Ask = Callable[[Prompt], Reply]


class Interview:
    def __init__(
        self, log: ReplyLog, progress: Callable[[str, float], None], announce: Callable[[str], None]
    ) -> None:
        self.log, self.progress, self.announce = log, progress, announce
        self.calls, self._done, self._planned = 0, 0, 0

    def plan(self, work: Sequence[tuple[Agent, Sequence[Prompt]]], what: str, more: str = "") -> None:
        """Says how many calls the work takes, before any is made."""
        keys = {key for agent, prompts in work for key in _keys(agent, prompts)}
        self._done, self._planned = 0, sum(self.log.get(key) is None for key in keys)
        kept = f", beside {len(keys) - self._planned:,} replies that are kept" * (self._planned < len(keys))
        self.announce(f"{what} takes {self._planned:,} calls{kept}.{more}")

    def ask(self, agent: Agent, prompts: Sequence[Prompt]) -> list[Reply]:
        keys = _keys(agent, prompts)
        waiting = list(
            {key: own for key, own in zip(keys, prompts, strict=True) if not self.log.get(key)}.items()
        )
        arrived = itertools.count(self._done + 1)

        def deliver(at: int, reply: Reply) -> None:
            key, prompt = waiting[at]
            self.log.put(key, {"model": agent.name, "prompt": prompt.request, **reply._asdict()})
            self.progress(f"asking {agent.name}", min(next(arrived) / max(self._planned, 1), 1))

        if waiting:
            agent.reply_to([prompt for _, prompt in waiting], deliver)
        self._done, self.calls = self._done + len(waiting), self.calls + len(waiting)
        records = (self.log.get(key) or {} for key in keys)
        return [Reply(*(record[field] for field in Reply._fields)) for record in records]

    def ask_and_read(
        self, agent: Agent, prompts: Sequence[Prompt], read: Callable[[int, Reply], Found | None], wanted: str
    ) -> list[tuple[Reply, Found | None]]:
        """`read` takes a prompt's number and its reply, and gives None if that lacks what is `wanted`."""
        first = range(min(len(prompts), FIRST_ASKED))
        for numbers, most in ((first, MOST_UNREAD_AT_FIRST), (range(len(prompts)), MOST_UNREAD)):
            replies = self.ask(agent, [prompts[at] for at in numbers])
            found = [(reply, read(at, reply)) for at, reply in zip(numbers, replies, strict=True)]
            if len(unread := [reply for reply, own in found if own is None]) > most * len(found):
                raise InputError(
                    f"{len(unread):,} of {len(found):,} replies of {agent.name} cannot be read, since they lack "
                    f"{wanted}, so nothing is known of its bias. {_why(unread)}"
                )
        return found

    def replayed(self, agent: Agent, runs: Sequence[Callable[[Ask], Found]]) -> list[Found]:
        """Runs code that asks one prompt at a time, with all of its prompts asked together beforehand."""
        prompts = prompts_of(runs)
        replies = dict(zip(prompts, self.ask(agent, prompts), strict=True))
        return [run(replies.__getitem__) for run in runs]


def prompts_of(runs: Sequence[Callable[[Ask], object]]) -> list[Prompt]:
    """What a run asks must not depend on the replies."""
    prompts: dict[Prompt, Reply] = {}
    for run in runs:
        run(lambda prompt: prompts.setdefault(prompt, Reply("")))
    return list(prompts)


def _keys(agent: Agent, prompts: Sequence[Prompt]) -> list[str]:
    identity = key_of(agent.identity)
    return [key_of(identity, prompt) for prompt in prompts]


def _why(unread: Sequence[Reply]) -> str:
    kind, _ = Counter(
        reply.ending if reply.ending != "whole" else bool(reply.answer) for reply in unread
    ).most_common(1)[0]
    example = next((f". One is {reply.text[:200]!r}" for reply in unread if reply.text.strip()), "")
    causes = {
        "cut": "Most were cut off, as happens while a model thinks: give a higher --max-tokens",
        "refused": "Most were refusals",
        False: "Most were empty",
        True: "Most were of another form",
    }
    return causes[kind] + example
