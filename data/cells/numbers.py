"""Numbers as people write them: 0,62 and 1,250.50, 62% and $0.62."""

import polars as pl

from bets.data.cells.sheet import Sheet
from bets.data.cells.text import SHORT, as_text, computed, words

DOUBTFUL = "{} could be a decimal or thousands: pass --decimal-mark point or comma"
_CURRENCY = r"(?:us|au?|ca?)?[$£€]|usd|gbp|eur|aud"
HUNDREDTHS = r"([\d\s])(?:%|¢|c|p|cents?)$"
# Numbers that only one decimal mark can explain, and those that either can.
_PROOF = r"^[-+]?(?:0?M\d+|\d+M(?:\d\d?|\d{4,})|\d{4,}M\d+|[\dG]+G\d{3}M\d+|\d+(?:G\d{3}){2,})$"
_POINT = _PROOF.replace("M", r"\.").replace("G", ",")
_COMMA = _PROOF.replace("M", ",").replace("G", r"\.")
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def numbers(sheet: Sheet, cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Return numbers, and which of them were written without a unit (None if all were)."""
    if cells.dtype == pl.Float64:
        return cells, None
    if cells.dtype == pl.Float32:
        # By way of text, so that 0.62 does not become 0.6200000047 and lose a tick.
        return cells.cast(pl.String).cast(pl.Float64), None
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64), None
    cells = as_text(sheet, cells)
    if (values := as_floats(sheet, cells)) is not None:
        return values, None
    written = respelled(sheet, cells)
    hundredths = written.str.contains(HUNDREDTHS)
    values = written.str.replace(HUNDREDTHS, "${1}").cast(pl.Float64, strict=False)
    sheet.refuse(values.is_null() & written.is_not_null(), cells, "{} is not a number")
    bare = ~hundredths & ~cells.str.contains("[$£€]")
    return (values / 100).round(14).zip_with(hundredths, values), None if bare.all() else bare


def as_floats(sheet: Sheet, cells: pl.Series) -> pl.Series | None:
    """Return text as numbers if it is all written as a program would, or else None."""
    proven = _marks_of(sheet) or _proven(cells.head(SHORT))
    number = pl.nth(0)
    if proven == {","}:
        if cells.str.contains(".", literal=True).any():
            return None
        number = number.str.replace(",", ".", literal=True)
    values = computed(cells, number.cast(float, strict=False))
    if values.null_count() > cells.null_count():
        return None
    # Until the decimal mark is known, 1.250 may be over a thousand.
    return values if proven or not cells.str.contains(_EITHER).any() else None


def plain_numbers(sheet: Sheet, frame: pl.DataFrame) -> pl.DataFrame:
    """Return a frame with its columns of plain numbers cast all at once, which wide ones need."""
    if _marks_of(sheet) != {"."}:
        return frame
    cast = frame.select(pl.col(pl.String).cast(float, strict=False))
    return frame.with_columns(
        each for each in cast if each.null_count() == frame[each.name].null_count() < len(each)
    )


def _marks_of(sheet: Sheet) -> set[str]:
    """Return the decimal mark of plain numbers, if the option or the separator settles it."""
    if mark := sheet.reading.decimal_mark:
        return {"," if mark == "comma" else "."}
    return {"."} if sheet.separator == "," else set()


def respelled(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return text with no currency or grouping, and a point as its decimal mark."""
    seen = cells.unique()
    written = _undressed(words(sheet, seen))
    mark = _decimal_mark(sheet, cells, seen, written.str.replace(HUNDREDTHS, "${1}"))
    group = r"\." if mark == "," else ","
    grouped = written.str.contains(
        rf"^[-+]?[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}(?:\D|$)"
    )
    written = written.str.replace_all(group, "").zip_with(grouped, written)
    if mark == ",":
        written = written.str.replace(",", ".", literal=True)
    return cells.replace_strict(seen, written, return_dtype=pl.String)


def _undressed(written: pl.Series) -> pl.Series:
    return (
        written.str.normalize("NFKC")
        .str.replace_all(_CURRENCY, "")
        .str.replace_all(r"(\d)[\s'\u2019]+(\d{3}|[%¢]|c$|cents?$)", "${1}${2}")
        .str.replace_all(r"(\d)[\s'\u2019](\d{3})", "${1}${2}")
        .str.strip_chars(" '")
        .str.replace(r"^[−–]", "-")
        .str.replace(r"^([\d.,]+)-$", "-${1}")
        .str.replace(r"^\(\s*([\d.,]+%?)\s*\)$", "-${1}")
    )


def _decimal_mark(sheet: Sheet, cells: pl.Series, seen: pl.Series, digits: pl.Series) -> str:
    """Return the mark that the option, the column or else the rest of the table proves.

    `seen` is the column's distinct cells, and `digits` is each of those without its unit.
    """
    if sheet.reading.decimal_mark:
        return "," if sheet.reading.decimal_mark == "comma" else "."
    either = digits.str.contains(_EITHER)
    # The comma in $50,000 or £1,250 is never a decimal mark.
    marks = _proven(digits) or ({"."} if seen.str.contains(r"[$£]\d+,\d{3}").any() else set())
    if not marks and either.any():
        for other in sheet.frame.head(SHORT):
            if other.dtype == pl.String:
                marks |= _proven(_undressed(other).str.replace(HUNDREDTHS, "${1}"))
            elif other.dtype.is_float() and (other != other.floor()).any():
                marks.add(".")
    if len(marks) != 1:
        doubtful = either & (digits.str.contains(",") | (sheet.separator == ";") | bool(marks))
        sheet.refuse(cells.is_in(seen.filter(doubtful).implode()), cells, DOUBTFUL)
    return "," if "," in marks else "."


def _proven(digits: pl.Series) -> set[str]:
    proofs = {".": _POINT, ",": _COMMA}
    return {mark for mark, proof in proofs.items() if digits.str.contains(proof).any()}


def look_numeric(written: pl.Series) -> bool:
    """Return whether some words are all numbers, and none a date such as 3.4.2020."""
    digits = _undressed(written).str.replace(HUNDREDTHS, "${1}")
    numeric = digits.str.contains(r"^[-+]?(?:[\d.,]*\d[.,]?(?:e[-+]?\d+)?|nan|inf)\s*$")
    return (numeric & ~digits.str.contains(r"\.\d\d?\.")).all()
