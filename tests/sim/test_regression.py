import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bets


def counties(seed=0, count=40):
    rng = np.random.default_rng(seed)
    age, degrees = rng.normal(40, 5, count), rng.uniform(10, 50, count)
    return pl.DataFrame(
        {
            "state": [f"S{index % 5}" for index in range(count)],
            "age": age,
            "degrees": degrees,
            "people": rng.integers(1, 500, count),
            "share": 60 - 0.5 * age + 0.4 * degrees + rng.normal(0, 3, count),
        }
    )


def normal_equations(table):
    x = np.column_stack([np.ones(table.height), table["age"], table["degrees"]])
    weights, y = table["people"].to_numpy(), table["share"].to_numpy()
    inverse = np.linalg.inv(x.T @ (weights[:, None] * x))
    estimate = inverse @ x.T @ (weights * y)
    return estimate, inverse, x, y - x @ estimate


def test_one_predictor_matches_scipy():
    table = counties()
    result, line = (
        bets.regress(table, predictors="AGE"),
        stats.linregress(table["age"], table["share"]),
    )
    assert result.coefficients["estimate"].to_list() == pytest.approx([line.intercept, line.slope])
    errors = [line.intercept_stderr, line.stderr]
    assert result.coefficients["standard_error"].to_list() == pytest.approx(errors)
    assert result.r_squared == pytest.approx(line.rvalue**2)


@given(st.integers(0, 999))
def test_weighted_fits_match_the_textbook(seed):
    table = counties(seed)
    terms = bets.regress(
        table, predictors="age,degrees", weight="people", group="state"
    ).coefficients
    estimate, inverse, x, missed = normal_equations(table)
    weights = table["people"].to_numpy()
    assert terms["estimate"].to_numpy() == pytest.approx(estimate)
    variance = weights @ missed**2 / 37
    assert terms["standard_error"].to_numpy() == pytest.approx(
        np.sqrt(variance * inverse.diagonal())
    )
    scores = np.array([(weights * missed)[start::5] @ x[start::5] for start in range(5)])
    sandwich = inverse @ scores.T @ scores @ inverse * 5 / 4 * 39 / 37
    assert terms["clustered_error"].to_numpy() == pytest.approx(np.sqrt(sandwich.diagonal()))


@pytest.mark.parametrize("group", [None, "state"])
def test_the_out_of_sample_error_matches_refitting(group):
    table = counties()
    result = bets.regress(table, predictors=["age", "degrees"], weight="people", group=group)
    x, folds = normal_equations(table)[2], np.arange(40) % (5 if group else 40)
    refits = [normal_equations(table.filter(folds != fold))[0] for fold in folds]
    missed = table["share"].to_numpy() - (x * refits).sum(axis=1)
    expected = np.sqrt(np.average(missed**2, weights=table["people"]))
    assert result.out_of_sample_error == pytest.approx(expected)
    assert result.out_of_sample_error > result.in_sample_error


def test_groups_of_mixed_sizes_are_held_out_as_by_refitting():
    # Some groups have fewer rows than the fit has terms, and some have more.
    group = np.random.default_rng(0).permutation(np.repeat(range(9), [1, 1, 2, 2, 3, 4, 4, 9, 14]))
    table = counties().with_columns(state=pl.Series(group).cast(pl.String))
    result = bets.regress(table, predictors="age,degrees", weight="people", group="state")
    x, expected = normal_equations(table)[2], np.empty(40)
    for held in group == np.arange(9)[:, None]:
        expected[held] = x[held] @ normal_equations(table.filter(~held))[0]
    assert result.fitted["held_out"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("size", [2, 8])
def test_a_group_that_alone_fixes_a_coefficient_is_not_held_out(size):
    group = np.arange(40) // size
    table = counties().with_columns(state=pl.Series(group).cast(pl.String), island=group == 0)
    result = bets.regress(table, predictors="age,island", group="state")
    assert result.fitted["held_out"].is_null().to_list() == (group == 0).tolist()


def test_blank_rows_are_forecast_by_group():
    table, new = counties(), pl.col("state") == "S4"
    blanked = table.with_columns(share=pl.when(~new).then("share"))
    result = bets.regress(blanked, predictors="age,degrees", weight="people", group="state")
    each = normal_equations(table.filter(new))[2] @ normal_equations(table.filter(~new))[0]
    expected = np.average(each, weights=table.filter(new)["people"])
    assert result.forecasts.rows() == [("S4", pytest.approx(expected), 8)]


def test_text_becomes_a_term_for_each_value():
    table = counties()
    means = table.group_by("state").agg(pl.mean("share")).sort("state")["share"]
    terms = bets.regress(table, predictors="state").coefficients
    assert terms["term"][1] == "state=S1"
    assert terms["estimate"][1:].to_list() == pytest.approx((means - means[0])[1:].to_list())


def test_rows_with_a_blank_predictor_are_left_out_and_named():
    table = counties().with_columns(age=pl.when(pl.int_range(40) != 3).then("age"))
    result = bets.regress(table, predictors="age")
    assert result.rows == 39
    assert "(rows 5)" in result.notes[-1]


@pytest.mark.parametrize(
    ("change", "predictors", "message"),
    [
        ({"young": 100 - pl.col("age")}, "degrees,age,young", "age, young are collinear"),
        ({"year": 2008}, "age,year", "year never varies"),
        ({"share": pl.col("share") * 3}, "age", "row 2, column share: .* is beyond 100"),
        (
            {"age": pl.Series(["4O"] + ["41"] * 39)},
            "age",
            "row 2, column age: '4O' is not a number",
        ),
        ({"people": 0}, "age", "row 2, column people: 0 must be above 0"),
        ({"share": None}, "age", "0 usable rows"),
        ({}, "income", "no column income"),
        ({}, "age,share", "cannot be a predictor"),
    ],
)
def test_bad_tables_are_named(change, predictors, message):
    with pytest.raises(bets.InputError, match=message):
        bets.regress(counties().with_columns(**change), predictors=predictors, weight="people")
