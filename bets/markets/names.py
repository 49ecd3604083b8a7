"""Telling names apart, numbering them, and the errors for tables whose names do not match."""

from difflib import get_close_matches

import numpy as np
import polars as pl

from bets.arrays import Ints
from bets.errors import InputError, bad_cell
from bets.markets.tables import Table

# ASCII, and the letters of the commonest scripts, currency signs and emoji, as far as they are NFC.
_PLAIN = (
    " -~\u00a1-\u00ac\u00ae-\u02ff\u0388-\u03ce\u0400-\u0481\u1e00-\u1eff\u2010-\u2027"
    "\u3041-\u3096\u30a1-\u30ff\u4e00-\u9fff\uac00-\ud7a3"
    "\u05d0-\u05ea\u0621-\u064a\u20a0-\u20bf\u2600-\u27bf\U0001f1e6-\U0001faff"
)
UNTIDY = f"[^{_PLAIN}]|^ | $|  "
"""Matches all text that `tidied` could change, and is much quicker than it."""
_SHORTLIST = 200
_SOME_ROWS, _MANY_ROWS = 2_000, 20_000


def tidied(names: pl.Series) -> pl.Series:
    """Return names with one encoding of each accent, and one plain space between words."""
    untidy = names.str.contains(UNTIDY)
    if not untidy.any():
        return names
    visible = (
        names.filter(untidy).str.normalize("NFC").str.replace_all("[\u00ad\u200b\u2060\ufeff]", "")
    )
    spaced = visible.str.replace_all(r"\s+", " ").str.strip_chars()
    return names.clone().scatter(untidy.arg_true(), spaced)


def folded(names: pl.Series) -> pl.Series:
    """Return what is left of names without their case, accents' encoding and kind of space."""
    return tidied(names).str.to_lowercase()


def spelt_like(names: pl.Series, known: pl.Series) -> pl.Series:
    """Return names with the spelling that they have in `known`. The rest stay as they are."""
    if names.equals(known):
        return names
    strays = names.filter(~names.is_in(known.implode())).unique()
    if strays.is_empty():
        return names
    known = known.drop_nulls().unique()
    spellings = pl.DataFrame({"key": folded(known), "known": known}).group_by("key").min()
    found = pl.DataFrame({"key": folded(strays), "stray": strays}).join(spellings, "key")
    return names.replace(found["stray"], found["known"]) if found.height else names


def two_spellings(values: pl.Series) -> tuple[str, str] | None:
    """Return two values that differ only as `folded` ignores, if there are any."""
    seen = values.drop_nulls().unique(maintain_order=True).cast(pl.String)
    keys = folded(seen)
    alike = keys.filter(keys.is_duplicated())
    if alike.is_empty():
        return None
    first, second = seen.filter(keys == alike[0]).head(2)
    return first, second


def run_firsts(column: pl.Series) -> Ints:
    """Return the rows that differ from the row before, the first among them."""
    changes = column.slice(1).ne_missing(column.head(-1)).to_numpy()
    return np.flatnonzero(np.append(len(column) > 0, changes))


def numbered(column: pl.Series) -> tuple[pl.Series, Ints]:
    """Return the distinct names in order, so that row order means nothing, and each row's place."""
    if len(column) > _SOME_ROWS:
        # A market's rows, and a model's, mostly lie together, so one of each run is enough.
        first = run_firsts(column)
        if 2 * len(first) <= len(column):
            names, place = numbered(column[first])
            return names, np.repeat(place, np.diff(first, append=len(column)))
    # Sorting every row is 15 times slower than looking names up in a long history of few names,
    # and several times quicker where most rows differ.
    distinct = pl.all().approx_n_unique()
    is_long = len(column) > _MANY_ROWS and column.dtype == pl.String
    if is_long and 3 * column.to_frame().select(distinct).item() < len(column):
        names = column.unique().sort()
        return names, column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp)
    place = column.rank("dense").to_numpy().astype(np.intp) - 1
    sample = np.zeros(place.max(initial=-1) + 1, dtype=np.intp)
    sample[place] = np.arange(len(place))
    return column[sample], place


def places(column: pl.Series, names: pl.Series) -> Ints:
    """Return each row's place among `names`, which all differ, or -1."""
    place = pl.int_range(len(names), eager=True)
    found = column.replace_strict(names, place, default=-1, return_dtype=pl.Int64)
    return found.cast(pl.Int64).to_numpy().astype(np.intp)


def near_matches(name: str, names: pl.Series) -> str:
    """Return a question about the known names that are most like this one."""
    wanted = name.lower()
    # difflib is slow, so it sees only the names that share the most pairs of letters with this.
    pairs = list({wanted[at : at + 2] for at in range(max(len(wanted) - 1, 1))})
    lower = names.str.to_lowercase()
    shared = lower.str.extract_many(pairs, overlapping=True).list.len().cast(pl.Float64)
    likeliest = (shared / (lower.str.len_chars() + len(wanted))).arg_sort(
        descending=True, nulls_last=True
    )
    known = {each.lower(): each for each in names[likeliest.head(_SHORTLIST)].drop_nulls()}
    near = [known[each] for each in get_close_matches(wanted, known, 3)]
    near = near or [each for key, each in known.items() if key in wanted][:3]
    near = near or names.filter(lower.str.contains(wanted, literal=True)).head(3).to_list()
    if near:
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"The contracts there include {', '.join(map(repr, names.head(3)))}."


def nothing_in_common(forecasts: Table, prices: Table, names: pl.Series) -> InputError:
    """Return the error for forecasts of which none has a price."""
    row, contract = forecasts.frame.select("row", "contract").sort("row").row(0)
    return InputError(
        f"{forecasts.source} and {prices.source} have no contract in common. Row {row} of "
        f"{forecasts.source} has {contract!r}. {near_matches(contract, names)}"
    )


def check_known(results: Table, strays: pl.DataFrame, prices: Table, names: pl.Series) -> None:
    """Refuse results for contracts that no other table has, since a misspelt one stays open."""
    if "open" in strays:
        # A list of fixtures runs ahead of the prices. Only a close would be lost by a slip there.
        closes = pl.col("^close$").is_not_null()
        strays = strays.filter(pl.any_horizontal(pl.col("open").is_null(), closes))
    if strays.is_empty():
        return
    rows = strays.select("row", "contract").sort("row")
    row, contract = rows.row(0)
    more = f" Nor are rows {', '.join(map(str, rows['row'][1:6]))}." if rows.height > 1 else ""
    cause = f"{contract!r} is not in {prices.source}.{more} {near_matches(contract, names)}"
    raise bad_cell(results.source, row, "contract", cause)
