"""What a file cannot tell, put as questions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kd_engine.files.variables import listed


class Question(NamedTuple):
    """`choices` maps a label to a value for the keyword of `load`. With `several`, pass a list."""

    keyword: str
    prompt: str
    choices: dict[str, Any]
    several: bool = False


class AmbiguousData(ValueError):
    """The data can be read in more than one way. Answer `questions` with keywords of `load`.

    Each of `examples` is a set of such answers.
    """

    def __init__(
        self,
        message: str,
        questions: Sequence[Question] = (),
        examples: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        super().__init__(message)
        self.questions, self.examples = tuple(questions), tuple(examples)


def ask(
    cause: str, keyword: str, prompt: str, choices: dict[str, Any], several: bool = False
) -> AmbiguousData:
    """One question, with its first few choices as the examples."""
    question = Question(keyword, prompt, choices, several)
    examples = [{keyword: value} for value in choices.values()]
    return AmbiguousData(f"{cause} {prompt}", [question], examples[:6])


def chosen(keyword: str, given: Any, names: Sequence[str]) -> list[str]:
    """The sheets or groups to read."""
    if given is None and len(names) > 1:
        prompt = f"Which {keyword} has the data? A list of them gives several experiments."
        cause = f"It has the {keyword}s {listed(names)}."
        raise ask(cause, keyword, prompt, {name: name for name in names}, several=True)
    spellings = {name.casefold().strip("/"): name for name in names} | dict(enumerate(names))
    wanted = names if given is None else [given] if isinstance(given, str | int) else given
    keys = [key.casefold().strip("/") if isinstance(key, str) else key for key in wanted]
    if not keys or any(key not in spellings for key in keys):
        raise ValueError(f"{keyword}={given!r} is not there. It has {listed(names)}.")
    return [spellings[key] for key in keys]
