"""Tables whose contracts are Home, Draw and Away in every match."""

import unicodedata

import polars as pl
import pytest

import bets
from bets.data.tables.matching import named_like
from bets.data.tables.read import (
    read_forecasts,
    read_positions,
    read_prices,
    read_quotes,
    read_results,
)
from bets.errors import InputError
from bets.markets.names import UNTIDY

QUOTES = "market,contract,odds\nA v B,Home,2\nA v B,Away,1.9\nC v D,Home,1.25\nC v D,Away,4\n"


def contracts(table):
    return table.frame.sort("row", "contract")["contract"].to_list()


def test_only_names_that_recur_are_written_in_full(saved):
    quotes = read_quotes(saved("market,contract,odds\nx,Leeds,2\nx,Draw,3\ny,Hull,2\ny,Draw,3"))
    assert contracts(quotes) == ["Leeds", "x: Draw", "Hull", "y: Draw"]


def test_wide_tables_take_the_same_names(saved):
    wide = saved("date,market,Home,Away\n2024-01-05,A v B,.5,.5\n2024-01-06,C v D,.8,.2")
    expected = ["A v B: Away", "A v B: Home", "C v D: Away", "C v D: Home"]
    assert contracts(read_forecasts(wide)) == contracts(read_prices(wide)) == expected


def test_a_name_that_recurs_in_one_table_only_is_still_matched(saved):
    quotes = read_quotes(saved(QUOTES))
    held = read_positions(saved("market,contract,side,quantity,price\nc v d,Away,yes,10,.2"))
    assert contracts(named_like(held, quotes)) == ["C v D: Away"]
    one_match = read_quotes(saved("market,contract,odds\nC v D,Home,1.25\nC v D,Away,4"))
    results = read_results(saved("market,contract,result\nA v B,Home,won\nC v D,Home,lost"))
    assert contracts(named_like(results, one_match)) == ["A v B: Home", "Home"]


def test_a_horse_does_not_take_its_result_from_another_race(saved):
    quotes = read_quotes(saved("market,contract,odds\n2:30,Alpha,2\n2:30,Bravo,2"))
    results = read_results(saved("market,contract,result\n2:30,Bravo,won\n4:10,Alpha,won"))
    assert contracts(named_like(results, quotes)) == ["Bravo", "4:10: Alpha"]


def test_a_name_that_could_be_either_bet_is_refused(saved):
    quotes = read_quotes(saved(QUOTES))
    with pytest.raises(InputError, match=r"row 3, column contract: Home could be .* 'A v B: Home'"):
        named_like(read_results(saved("contract,result\nA v B: Away,lost\nHome,won")), quotes)
    one_match = read_quotes(saved("market,contract,odds\nC v D,Home,1.25"))
    with pytest.raises(InputError, match=r"column market: Home is in 'A v B' here, but in 'C v D'"):
        named_like(read_results(saved("market,contract,result\nA v B,Home,won")), one_match)


def test_scores_are_those_of_the_same_tables_with_names_of_their_own():
    names = pl.DataFrame({"market": list("aabbcc"), "contract": ["Home", "Away"] * 3})

    def score(names):
        return bets.score(
            names.with_columns(probability=pl.Series([0.6, 0.4, 0.3, 0.7, 0.5, 0.5])).head(2),
            names.with_columns(odds=pl.Series([2.0, 1.9, 1.25, 4, 3, 1.4])),
            names.with_columns(result=pl.Series([1, 0, 0, 1, 1, 0])).reverse(),
        ).models

    found = score(names)
    assert found.equals(score(names.with_columns(contract=pl.Series(list("uvwxyz")))))
    assert found.filter(name="model")["brier"].item() == pytest.approx(2 * 0.4**2)


def test_one_slip_of_case_renames_nothing():
    times = ["2024-03-01", "2024-03-02", "2024-03-03"]
    prices = read_prices({"time": times, "contract": ["LEEDS", "Leeds", "Leeds"], "odds": 2.0})
    assert set(prices.frame["contract"]) == {"Leeds"}


def test_no_letter_that_passes_as_tidy_could_be_changed():
    letters = pl.Series(
        [f"a{chr(code)}b" for code in [*range(1, 0xD800), *range(0x1F000, 0x1FB00)]]
    )
    passed = "".join(letters.filter(~letters.str.contains(UNTIDY)).str.slice(1, 1))
    assert "é" in passed and "ж" in passed and "馬" in passed
    assert unicodedata.is_normalized("NFC", passed)
    # A combining mark would join the letter before it, and a format character is invisible.
    assert not any(map(unicodedata.combining, passed))
    assert [each for each in passed if unicodedata.category(each) in ("Cf", "Zs", "Zl")] == [" "]
