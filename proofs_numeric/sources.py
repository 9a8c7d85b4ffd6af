"""The source lines that the claims' notes share."""

_RECONSTRUCTION = (
    'Han, Hu and Zhang, "LLM Biases", arXiv 2604.26960. The formal statement is our reconstruction,\n'
    "since only summaries and fragments of the paper were available."
)


def after_proposition(number: int, page: str | None) -> str:
    """A module's docstring, with the proposition that it belongs to."""
    return f"{(page or '').strip()}\n\nSource: Proposition {number} of {_RECONSTRUCTION}"


def beyond_proposition(number: int, page: str | None) -> str:
    """The same, for a claim that marks where a proposition stops."""
    return (
        f"{(page or '').strip()}\n\nSource: this over-reading is ours, and is no error of the paper. "
        f"It marks the limit of Proposition {number} of\n{_RECONSTRUCTION}"
    )


def through_depth(result: str, page: str | None, *, beyond: bool = False) -> str:
    """The same for the rollout, where a claim may go `beyond` the result that it names."""
    remark = "\nThis over-reading is ours, and is no error of the paper." if beyond else ""
    return (
        f"{(page or '').strip()}\n\nSource: {result} in Herasimchyk, Labryga, Prusina and Laue,\n"
        f'"A Structural Theory of Position Bias in Transformers", arXiv 2602.16837, version 1.{remark}'
    )
