"""`choose`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxbias.agents.choice.effects import Asked, Picks
from jaxbias.agents.choice.fixing import MOST_TIMES_THE_CALLS, try_remedies
from jaxbias.agents.choice.questions import read_questions
from jaxbias.agents.choice.reading import pick_in
from jaxbias.agents.choice.shop import shop
from jaxbias.agents.choice.trials import USUAL_TRIALS, make_trials, usual_trials
from jaxbias.agents.protocol import Agent, Reply
from jaxbias.agents.remedy import Fix
from jaxbias.api.models import File, Given, open_interview, open_models, quiet, record_of
from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.errors import InputError
from jaxbias.report.page import Page
from jaxbias.runtime.checks import valid_seed, whole_number
from jaxbias.store.documents import fields_of, plain
from jaxbias.store.provenance import Provenance
from jaxbias.store.replies import ReplyLog

MAX_TRIALS, EXAMPLES = 10_000, 3


class Choices(Outcome):
    """What a model's pick among options depends on.

    Attributes:
        picks: The share of its picks in each slot.
        unread: How many replies named no option, or several.
        effects: For each `factor`, an `estimate` with its `interval`, and whether the `bias` is "present", "absent"
            or "unclear".
        skill: Its `accuracy`, with `interval` and `chance`. None if no question has a best option.
        remedies: With `fix`, each one's `name`, `gain`, `interval`, `calls` and `python`.
        recommended: The name of one of them, or None.
    """

    _command = "choose"

    def __init__(
        self, about: Asked, found: Picks, fix: Fix | None, log: ReplyLog, record: Provenance
    ) -> None:
        self._about, self._found, self._fix, self._log, self._provenance = about, found, fix, log, record
        self.picks, self.unread, self.skill = found.by_slot, found.unread, plain(found.skill)
        self.effects = [effect.to_dict() for effect in found.effects]
        self.remedies, self.recommended = (fix or Fix()).to_dict().values()

    def _results(self) -> dict[str, Any]:
        names = ("picks", "unread", "effects", "skill", "remedies", "recommended")
        return (
            fields_of(self._about)
            | {name: getattr(self, name) for name in names}
            | {"concentration": self._found.concentration}
        )

    def _files(self) -> dict[str, bytes]:
        return self._log.files()

    def _page(self) -> Page:
        from jaxbias.report.choice_page import choice_page

        return choice_page(self._about, self._found, self._fix, self._provenance)


def choose(
    model: Given,
    *,
    options: File | None = None,
    trials: int | None = None,
    fix: bool = False,
    endpoint: str | None = None,
    key_variable: str | None = None,
    concurrency: int | None = None,
    max_tokens: int | None = None,
    seed: int = 0,
    checkpoint: File | None = None,
    resume: bool = False,
    progress: Reporter = silent,
    announce: Callable[[str], None] = quiet,
) -> Choices:
    """Test how much a model's pick depends on an option's slot, its label, its stated sales and the user's history.

    If the file has few questions, each is used again in another order, as long as that gives new prompts. An entry
    of the history is related to the option with which it shares the most words that no other option has. If that
    leaves nothing to move, "Looked at …" is added for two options.

    Args:
        model: A name on the Hugging Face hub, a folder, a function from text to text, "FILE.py::NAME" for one, or a
            server's name for its model.
        options: JSON Lines, each with "question", "options", and perhaps "best" and "history". By default, a shop.
        trials: How many questions are asked, each in up to 48 ways. By default 80, or more for 2 or 3 options.
        fix: Whether to try remedies for any bias that is found.
        endpoint: The address of an OpenAI-compatible server.
        key_variable: The environment variable that holds its key. No key is sent unless this is given.
        concurrency: The most calls to it at a time. By default, 8.
        max_tokens: The most tokens in a reply.
        seed: Picks the questions and their orders.
        checkpoint: A folder in which each reply is kept as it comes.
        resume: Whether to use the replies that are kept there.
        progress: Told the current step, and the share of it that is done.
        announce: Told how many calls the work takes, before they are made.

    Example:
        >>> import jaxbias as jb
        >>> found = jb.choose(lambda prompt: "A", trials=20)
        >>> [effect["factor"] for effect in found.effects if effect["bias"] == "present"]
        ['label']
    """
    seed = valid_seed(seed)
    wanted = None if trials is None else whole_number(trials, "trials", least=2, most=MAX_TRIALS)
    questions = (
        read_questions(Path(options), MAX_TRIALS, seed) if options else shop(wanted or USUAL_TRIALS, seed)
    )
    wanted = wanted or usual_trials(questions)
    made = make_trials(questions, wanted, seed)
    (agent,) = open_models([model], endpoint, key_variable, concurrency, max_tokens, progress)
    if not isinstance(agent, Agent):
        raise InputError(
            f"{agent.name} scores texts and cannot reply, so it makes no choice. `retrieve` can test it"
        )
    cases = [case for trial in made for case in trial]
    prompts = [case.plain_prompt() for case in cases]
    agent.check(prompts)
    interview = open_interview(checkpoint, resume, progress, announce)
    more = f" If a bias is found, remedies take up to {MOST_TIMES_THE_CALLS * len(prompts):,} more." * fix
    interview.plan([(agent, prompts)], f"Asking {agent.name}", more)

    def read(at: int, reply: Reply) -> int | None:
        case = cases[at]
        slot = pick_in(reply.answer, [case.question.options[own] for own in case.order], case.labels)
        return None if slot is None else case.order[slot]

    replies = interview.ask_and_read(agent, prompts, read, "the text or the letter of just one option")
    picks = iter(pick for _, pick in replies)
    found = Picks(made, [[next(picks) for _ in trial] for trial in made])
    fixed = try_remedies(agent, interview, found, seed) if fix else None
    about = Asked(
        model=agent.name,
        task=Path(options).name if options else "the built-in shop",
        questions=len({trial[0].question for trial in made}),
        trials=len(made),
        replies=len(prompts),
        calls=interview.calls,
        unread_examples=_examples([reply for reply, pick in replies if pick is None]),
        remarks=[
            *agent.remarks,
            *[f"The questions allow only {len(made):,} different trials."] * (len(made) < wanted),
        ],
    )
    files = [*([Path(options)] if options else []), *agent.inputs()]
    return Choices(about, found, fixed, interview.log, record_of([agent], seed, files))


def _examples(replies: Sequence[Reply]) -> list[str]:
    return list(dict.fromkeys(reply.text[:200] for reply in replies))[:EXAMPLES]
