"""A model file's settings. Each is checked as it is read, and one that nothing reads is a typo."""

import math
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from bets.data.inputs import record
from bets.data.reading import Reading
from bets.errors import InputError
from bets.keywords import Keyword, Option, keywords_in
from bets.options import ReadingOptions, flag

_TEXT = Keyword("", str, Option("", expects="text in quotes"))


@lru_cache(64)
def _number(low: float | None, high: float | None) -> Keyword:
    """Return the check for a number. Making one takes far longer than using it."""
    return Keyword("", float, Option("", ge=low, le=high))


class Settings:
    """The keys of a TOML file or dict, with the user's options on top.

    A setting read with no default is required.
    """

    def __init__(self, values: Mapping[str, Any], options: Mapping[str, Any], path: Path | None):
        self.source = path.name if path else "the model"
        self._folder = path.parent if path else Path()
        self._values = {**values, **options}
        self._options = set(options)
        self._asked: set[str] = set()
        self._read_quietly: set[str] = set()

    def has(self, key: str) -> bool:
        """Say whether a setting is given."""
        self._asked.add(key)
        return key in self._values

    def value(self, key: str, default: Any = None) -> Any:
        """Return a setting as it was written."""
        if not self.has(key) and default is None:
            near = get_close_matches(key, set(self._values) - self._asked, n=1)
            hint = f" (it has {near[0]})" if near else ""
            raise InputError(f"{self.source} needs the setting {key}{hint}")
        return self._values.get(key, default)

    def number(
        self, key: str, default: float | None = None, low: float = -math.inf, high: float = math.inf
    ) -> float:
        """Return a finite number from `low` to `high`."""
        limits = low if low > -math.inf else None, high if high < math.inf else None
        return float(self._checked(key, _number(*limits), self.value(key, default)))

    def text(self, key: str, default: str | None = None) -> str:
        """Return some text."""
        return str(self._checked(key, _TEXT, self.value(key, default)))

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        """Return one of the choices."""
        value = self.text(key, default).strip().lower()
        if value not in choices:
            raise self.error(key, f"must be one of {', '.join(choices)}")
        return value

    def table(self, key: str) -> Any:
        """Return a source for the table readers. A path starts from the model file's folder."""
        value = self.value(key)
        if isinstance(value, str | Path):
            return value if key in self._options else self._folder / value
        if not hasattr(value, "columns"):
            raise self.error(key, "must be a file's name in quotes")
        return value

    def reading(self) -> Reading:
        """Return the settings that say how to read the model's tables."""
        declared = keywords_in(ReadingOptions)
        given = {
            key: self._checked(key, declared[key], value)
            for key, value in self._values.items()
            if key in declared
        }
        self._read_quietly.update(given)
        return Reading(**given)

    def _checked(self, key: str, keyword: Keyword, value: Any) -> Any:
        try:
            return keyword.parse(value)
        except ValueError:
            raise self.error(key, f"must be {keyword.expected()}") from None

    def error(self, key: str, cause: str) -> InputError:
        """Return the error for one setting."""
        where = flag(key) if key in self._options else f"{self.source}: {key}"
        return InputError(f"{where} is {self._values.get(key)!r:.60}, but {cause}")

    def refuse_unread(self) -> None:
        """Refuse a setting that would otherwise be ignored."""
        for key in self._values:
            if key in self._asked | self._read_quietly:
                continue
            if key in self._options:
                raise InputError(f"the option {flag(key)} does not apply to {self.source}")
            known = ", ".join(sorted(self._asked))
            raise InputError(f"{self.source}: the setting {key} does not apply: use {known}")


def read_settings(model: str | Path | Mapping[str, Any], options: Mapping[str, Any]) -> Settings:
    """Return the settings in a TOML file or a dict."""
    if isinstance(model, Mapping):
        return Settings(model, options, None)
    if not isinstance(model, str | Path):
        raise InputError('a model is a TOML file or a dict of settings, such as {"regions": table}')
    path = Path(model)
    if path.suffix.lower() in (".csv", ".xlsx", ".parquet"):
        raise InputError(
            f'{path} is a table: simulate a TOML file that has regions = "{path.name}"'
        )
    if not path.suffix and not path.is_file():
        raise InputError(f"{path} is neither a study nor a model file")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML model file in UTF-8: {error}") from None
    record(path)
    return Settings(values, options, path)
