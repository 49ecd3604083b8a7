"""What makes a function public: its command, its checked keywords, its studies and its errors."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from bets.errors import BetsError
from bets.keywords import by_group, checked, keywords_of

Function = TypeVar("Function", bound=Callable[..., Any])
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Command:
    """A public function as the command line knows it."""

    function: Callable[..., Any]
    words: str
    """What is typed after `bets`."""
    text: str
    """The module of bets.report.text, and the function there, that shows its result."""
    example: str
    recipe: str | None
    """The job that it asks of a study."""
    arguments: tuple[str, ...]
    """The keywords that are typed with no flag before them."""

    @property
    def saves_run(self) -> bool:
        """Whether the command keeps a run. A function with its own `out` writes there instead."""
        return "out" not in keywords_of(self.function)

    def takes_bare(self, name: str) -> bool:
        """Say whether a keyword is typed with no flag. A study can stand in for a file."""
        return name in self.arguments or (name == "study" and bool(self.arguments))


COMMANDS: dict[str, Command] = {}
"""Each public function's command, by the function's name."""


def public(
    words: str, text: str, example: str, recipe: str | None = None, arguments: str = "study"
) -> Callable[[Function], Function]:
    """Give a function a command, and show all its keywords to `help` and to notebooks."""

    def register(function: Function) -> Function:
        bare = tuple(arguments.split())
        COMMANDS[function.__name__] = Command(function, words, text, example, recipe, bare)
        keywords, signature = keywords_of(function), inspect.signature(function)
        named = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        parameters = [each.replace(annotation=each.empty) for each in named.values()]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in keywords
            if name not in named
        ]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        lines = [inspect.getdoc(function) or ""]
        for title, members in by_group(keywords).items():
            lines += ["", f"{title}:", *(f"    {each.name}: {each.about()}" for each in members)]
        function.__doc__ = "\n".join(lines)
        return function

    return register


def call(function: Callable[..., Any], engine: Callable[..., Answer], /, **given: Any) -> Answer:
    """Check a public function's keywords and hand them to its engine, through a study if named."""
    from bets.data.inputs import heeding
    from bets.data.reading import unheeded
    from bets.memory import expect_arrays

    expect_arrays()
    keywords, job = keywords_of(function), COMMANDS[function.__name__].recipe
    try:
        options = checked(keywords, given)
        with heeding() as heeded:
            answer = _run(engine, job, next(iter(keywords)), dict(options))
        if notes := unheeded(options, heeded):
            answer = replace(answer, notes=answer.notes + notes)
        return cast(Answer, answer)
    except BetsError as error:
        from bets.spelling import with_keywords

        error.with_flags = error.with_flags or str(error)
        error.args = (with_keywords(error, keywords, given),)
        raise


def _run(engine: Any, job: str | None, first: str, options: dict[str, Any]) -> Any:
    """Call an engine, through the study that is named in `study` or in place of the first table."""
    from bets.studies import STUDIES, run_study

    if job is None:
        return engine(**options)
    named = options.get(first)
    is_study = isinstance(named, int) or (isinstance(named, str) and named in STUDIES)
    study = options.pop(first if is_study and "study" not in options else "study", None)
    return engine(**options) if study is None else run_study(engine, study, job, options)
