"""Small cases with answers worked out by hand."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import bets


def plan(*rows, held=None, **options):
    quotes = pl.DataFrame([{"contract": f"c{index}"} | row for index, row in enumerate(rows)])
    if held:
        options["positions"] = pl.DataFrame(
            held, ["contract", "side", "quantity", "price"], orient="row"
        )
    return bets.optimize(quotes=quotes, **{"kelly": 1, "bankroll": 100_000} | options)


def stakes(result, *columns):
    return result.orders.select(columns or ("side", "stake")).rows()


@pytest.mark.parametrize(
    ("quote", "options", "expected"),
    [
        ({"probability": 0.6, "price": 0.5}, {}, [("yes", 20_000)]),
        ({"probability": 0.6, "price": 0.5}, {"kelly": 0.5}, [("yes", 10_000)]),
        ({"probability": 0.6, "price": 0.5}, {"profit_fee": 0.1}, [("yes", 15_555.56)]),
        ({"probability": 0.6, "price": 0.5}, {"commission": 0.05}, [("yes", 17_894.74)]),
        ({"probability": 0.9, "price": 0.5}, {}, [("yes", 80_000)]),
        ({"probability": 0.3, "price": 0.5}, {}, [("no", 40_000)]),
        ({"probability": 0.85, "yes_ask": 0.9, "no_ask": 0.2}, {}, []),
        ({"probability": 0.5, "yes_ask": 0.52, "no_ask": 0.52}, {}, []),
        ({"probability": 0.55, "odds": "-110"}, {}, [("yes", 5_500)]),
        ({"probability": 1.0, "price": 0.5}, {}, [("yes", 100_000)]),
        ({"probability": 0.0, "price": 0.5}, {"kelly": 0.5}, [("no", 50_000)]),
        ({"probability": 0.6, "price": 0.5}, {"kelly": 0.5, "max_stake": 8_000}, [("yes", 8_000)]),
        ({"probability": 0.6, "price": 0.5}, {"hurdle": 0.2}, []),
        ({"probability": 0.6, "price": 0.5}, {"hurdle": 0.1}, [("yes", 11_111.11)]),
        ({"probability": 0.3, "price": 0.5}, {"venue": "bookmaker"}, []),
    ],
)
def test_one_bet(quote, options, expected):
    assert stakes(plan(quote, **options)) == expected


def test_two_independent_bets():
    assert stakes(plan(*[{"probability": 0.55, "odds": 2.0}] * 2)) == [("yes", 9_900.99)] * 2


def test_one_race():
    race = [
        {"market": "m", "probability": p, "odds": odds}
        for p, odds in [(0.5, 2.5), (0.3, 3.2), (0.2, 3.0)]
    ]
    assert stakes(plan(*race), "contract", "stake") == [("c0", 22_173.91), ("c1", 8_260.87)]


def test_a_fair_book_is_not_bought_whole():
    race = [
        {"market": "m", "probability": p, "odds": odds}
        for p, odds in [(0.6, 2), (0.2, 4), (0.2, 4)]
    ]
    assert stakes(plan(*race), "contract", "stake") == [("c0", 20_000)]


def test_holdings_are_kept_or_turned_round():
    held = {"held": [("c0", "yes", 400, 0.5)], "bankroll": 800}
    assert stakes(plan({"probability": 0.6, "price": 0.5}, **held)) == []
    turned = plan({"probability": 0.4, "price": 0.5}, **held)
    assert stakes(turned, "action", "side", "quantity") == [
        ("sell", "yes", 400),
        ("buy", "no", 400),
    ]
    assert turned.positions.select("side", "quantity").rows() == [("no", 400)]


def test_selling_costs_half_the_spread_and_the_fee():
    quote = {"probability": 0.3, "yes_ask": 0.62, "yes_bid": 0.58}
    result = plan(quote, held=[("c0", "yes", 100, 0.4)], venue="predictit", bankroll=100)
    assert stakes(result, "action", "quantity", "stake", "fee")[0] == ("sell", 100, 58, 1.8)
    assert (result.wealth, result.selling_cost) == (160, 3.8)


def test_a_holding_with_no_bid_is_valued_at_cost_and_stays():
    result = plan(
        {"probability": 0.1, "yes_ask": 0.5},
        held=[("c0", "yes", 3000, 0.3)],
        bankroll=100,
        kelly=0.5,
    )
    assert (result.wealth, result.money_at_risk, stakes(result)) == (1000, 900, [])
    assert any("as far as it goes" in note for note in result.notes)


def test_holdings_past_the_limit_are_cut_as_far_as_the_bids_allow():
    quote = {"probability": 0.99, "yes_ask": 0.5, "yes_bid": 0.5, "yes_bid_size": 200}
    result = plan(quote, held=[("c0", "yes", 1800, 0.5)], bankroll=100, kelly=0.5)
    assert stakes(result, "action", "quantity") == [("sell", 200)]
    assert result.money_at_risk == 800


def test_linked_no_shares_risk_only_their_worst_case():
    race = [{"market": "m", "probability": 0.2, "no_ask": price} for price in (0.8, 0.75)]
    held = [("c0", "no", 5, 0.8), ("c1", "no", 4, 0.75)]
    options = {"profit_fee": 0.1, "bankroll": 0}
    assert plan(*race, held=held[:1], **options).money_at_risk == 4
    assert plan(*race, held=held, **options).money_at_risk == 3.1


def test_depth_is_walked_until_the_edge_runs_out():
    levels = [
        {"contract": "a", "probability": 0.6, "yes_ask": ask, "yes_ask_size": 100}
        for ask in (0.5, 0.55, 0.61)
    ]
    result = plan(*levels)
    assert sorted(stakes(result, "price", "quantity")) == [(0.5, 100), (0.55, 100)]
    assert result.limits["limit"].to_list() == ["size on offer"]


def test_a_sale_and_the_opposite_purchase_share_one_level():
    quote = {"probability": 0.1, "yes_ask": 0.52, "yes_bid": 0.5, "yes_bid_size": 150}
    result = plan(quote, held=[("c0", "yes", 100, 0.5)], venue="kalshi")
    assert stakes(result, "action", "quantity") == [("sell", 100), ("buy", 50)]


def test_the_best_net_price_is_taken_across_venues():
    offers = [("kalshi", 0.5), ("predictit", 0.49), ("bookmaker:Acme", 0.51)]
    rows = [
        {"contract": "a", "probability": 0.6, "venue": venue, "yes_ask": ask}
        for venue, ask in offers
    ]
    assert stakes(plan(*rows), "venue") == [("bookmaker:Acme",)]


def test_a_cap_counts_what_is_held_and_spans_venues():
    rows = [
        {"contract": "a", "probability": 0.9, "venue": f"bookmaker:{name}", "odds": 2.0}
        for name in "AB"
    ]
    assert plan(*rows, max_stake=500).staked == 500
    assert (
        plan(
            {"probability": 0.9, "price": 0.5}, held=[("c0", "yes", 1000, 0.3)], max_stake=500
        ).staked
        == 200
    )


def test_a_betfair_lay_shows_the_stake_to_type():
    result = plan({"probability": 0.2, "back": 2.9, "lay": 3.0}, venue="betfair", bankroll=1000)
    liability = 1000 * (0.8 - 0.2 / (0.95 / 2))
    assert stakes(result, "bet", "odds", "backers_stake", "stake") == [
        ("lay", 3, round(liability / 2, 2), 378.94)
    ]


def test_whole_contracts_and_what_they_cost_in_growth():
    result = plan({"probability": 0.7, "price": 0.6}, venue="predictit", profit_fee=0, bankroll=10)
    assert stakes(result, "quantity", "stake") == [(4, 2.4)]
    best, rounded = (
        0.7 * np.log(1 + share / 1.5) + 0.3 * np.log(1 - share) for share in (0.25, 0.24)
    )
    assert result.expected_log_growth == pytest.approx(rounded)
    assert result.rounding_cost == pytest.approx(best - rounded, abs=1e-8)


@pytest.mark.parametrize(("bankroll", "expected"), [(2, []), (4, [("yes", 1)]), (10, [("yes", 2)])])
def test_minimum_stake(bankroll, expected):
    assert (
        stakes(plan({"probability": 0.6, "odds": 2.0}, min_stake=1, bankroll=bankroll)) == expected
    )


def test_a_bet_that_never_lost_in_the_simulation_still_counts_as_at_risk():
    quotes = pl.DataFrame({"contract": ["a", "b"], "market": "m", "yes_ask": 0.45})
    result = bets.optimize(pl.DataFrame({"a": [1, 0], "b": [0, 1]}), quotes)
    assert (result.staked, result.money_at_risk, result.probability_of_loss) == (5000, 5000, 0)


def test_the_same_bet_twice_is_not_traded_against_itself():
    outcomes = pl.DataFrame({"a": [1, 0], "b": [1, 0], "weight": [0.9, 0.1]})
    result = bets.optimize(outcomes, pl.DataFrame({"contract": ["a", "b"], "price": 0.8}), kelly=1)
    assert set(result.orders["side"]) == {"yes"}
    assert result.staked == pytest.approx(5000, abs=0.011)


def test_part_payouts_pay_the_profit_fee_only_on_a_gain():
    outcomes = pl.DataFrame({"a": [1.0, 0.5, 0.0], "weight": [0.6, 0.2, 0.2]})
    quotes = pl.DataFrame({"contract": ["a"], "yes_ask": 0.6})
    shares = np.linspace(0, 0.5, 500_001)
    growth = np.log1p(np.outer(shares, [0.6, -1 / 6, -1])) @ [0.6, 0.2, 0.2]
    options = {"kelly": 1, "profit_fee": 0.1, "fractional_payouts": True}
    best = 10_000 * shares[growth.argmax()]
    assert bets.optimize(outcomes, quotes, **options).staked == pytest.approx(best, abs=0.02)
    assert bets.price(outcomes, quotes, **options).bets["kelly_stake"][0] == pytest.approx(
        best, abs=0.02
    )


def test_hundreds_of_like_bets_match_the_binomial():
    from scipy.optimize import minimize_scalar
    from scipy.stats import binom

    wins = np.arange(201)
    chance = binom.pmf(wins, 200, 0.501)
    best = minimize_scalar(
        lambda s: -chance @ np.log1p(s * (2 * wins - 200)),
        bounds=(0, 0.0049),
        options={"xatol": 1e-10},
    )
    result = plan(*[{"probability": 0.501, "odds": 2.0}] * 200)
    assert result.orders["stake"].to_list() == pytest.approx([100_000 * best.x] * 200, abs=0.011)
    assert result.expected_log_growth == pytest.approx(-best.fun, abs=1e-8)


@pytest.mark.parametrize("count", [12, 22, 30, 60])
def test_bets_that_end_a_hair_from_ruin(count):
    from scipy.stats import binom

    result = plan(*[{"probability": 0.6, "odds": 2.0}] * count, bankroll=1e8)
    wins, spare = np.arange(count + 1), np.logspace(-14, -0.3, 20_000)
    growth = np.log(spare[:, None] + (1 - spare[:, None]) * 2 * wins / count) @ binom.pmf(
        wins, count, 0.6
    )
    assert result.expected_log_growth == pytest.approx(growth.max(), abs=1e-7)
    assert result.worst_case > -1e8


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (
            {"objective": "mean-variance", "target_return": 0.1, "max_stake": 10},
            "`target_return`, `max_stake`",
        ),
        ({"objective": "cvar", "target_return": 0.5}, "`target_return`, cash"),
    ],
)
def test_limits_that_cannot_all_hold_are_named(options, names):
    with pytest.raises(bets.InputError, match=f"cannot all hold: {names}"):
        plan({"probability": 0.6, "yes_ask": 0.5, "yes_bid": 0.49, "yes_bid_size": 10}, **options)


@pytest.mark.parametrize(
    "limit",
    [
        {"max_loss": 0.001},
        {"max_drawdown": 0.01},
        {"objective": "cvar", "max_cvar": 0.01},
        {"objective": "mean-variance", "max_stdev": 0.01},
    ],
)
@pytest.mark.parametrize("simulated", [False, True])
def test_holdings_that_break_a_limit_give_the_safest_plan(limit, simulated):
    quotes = {"contract": ["c0"], "yes_ask": [0.5], "yes_bid": [0.49], "yes_bid_size": [10]}
    outcomes = pl.DataFrame({"c0": [1, 0], "weight": [0.6, 0.4]}) if simulated else None
    quotes |= {} if simulated else {"probability": [0.6]}
    held = {"contract": ["c0"], "side": ["yes"], "quantity": [1000], "price": [0.5]}
    result = bets.optimize(outcomes, quotes, positions=held, bankroll=1000, **limit)
    assert result.orders.select("action", "quantity").rows() == [("sell", 10)]
    assert any("safest plan" in note for note in result.notes)


def test_a_failed_solve_is_an_error_and_not_no_bet(monkeypatch):
    monkeypatch.setattr("bets.optimizer.solve.newton._MOST_STEPS", 1)
    with pytest.raises(bets.SolveError, match="gap"):
        bets.optimize(
            pl.DataFrame({"a": [1, 0], "weight": [0.6, 0.4]}), {"contract": ["a"], "price": [0.5]}
        )


def test_commission_is_still_owed_on_a_market_that_is_closed_out():
    quote = {"probability": 0.1, "yes_ask": 0.52, "yes_bid": 0.5}
    result = plan(quote, held=[("c0", "yes", 10_000, 0.1)], commission=0.05)
    assert stakes(result, "action", "quantity") == [("sell", 10_000)]
    assert (result.expected_profit, result.money_at_risk) == pytest.approx((-100 - 200, 300))
    assert result.probability_of_halving == 0


def test_money_at_risk_counts_the_fee_on_the_oldest_lots():
    quote = {"probability": 0.1, "yes_ask": 0.51, "yes_bid": 0.5}
    held = [("c0", "yes", 1000, 0.1), ("c0", "yes", 1000, 0.9)]
    result = plan(quote, held=held, profit_fee=0.1)
    assert (result.fees_paid, result.money_at_risk) == (40, 50)


def test_a_holding_past_a_total_stays_but_is_not_churned():
    quote = {"probability": 0.6, "yes_ask": 0.2, "yes_bid": 0.19}
    result = plan(quote, held=[("c0", "yes", 1000, 0.9)], max_total_stake=500)
    assert stakes(result) == []
    assert any("already past --max-total-stake" in note for note in result.notes)


@pytest.mark.parametrize("units", [10, 10_000])
def test_the_spread_on_a_holding_does_not_defeat_a_drawdown_limit(units):
    # Held again and again, it would lose any share of wealth in the end. Sold, it loses once.
    quote = {"probability": 0.495, "yes_ask": 0.51, "yes_bid": 0.49}
    result = plan(quote, held=[("c0", "yes", units, 0.5)], max_drawdown=0.5)
    assert stakes(result, "action", "quantity") == [("sell", units)]
    assert not any("break --max-drawdown" in note for note in result.notes)


def test_commission_on_a_gain_already_made_is_not_repeated():
    # Backed at 3 and now fairly at 2. With its commission lost in every round, ruin is sure.
    quote = {"probability": 0.5, "yes_ask": 0.5, "yes_bid": 0.5}
    result = plan(quote, held=[("c0", "yes", 3000, 1 / 3)], commission=0.05, max_drawdown=0.3)
    assert result.probability_of_halving < 0.1 and not result.beyond_limit


def test_a_hedge_closes_a_holding_that_has_no_bid_at_a_cost_paid_once():
    quote = {"probability": 0.49, "yes_ask": 0.52, "no_ask": 0.52}
    result = plan(quote, held=[("c0", "yes", 50_000, 0.5)], max_drawdown=0.3)
    assert stakes(result, "side") == [("no",)]
    assert result.probability_of_halving < 0.1 and not result.beyond_limit


@pytest.mark.parametrize("loss", [0.02, 0.002])
def test_holdings_far_past_a_tight_drawdown_limit_are_sold_as_far_as_the_book_goes(loss):
    quote = {"probability": 0.3, "yes_ask": 0.42, "yes_bid": 0.4, "yes_bid_size": 2000}
    held = [("c0", "yes", 4000, 0.4), ("c1", "yes", 3000, 0.4)]
    result = plan(quote, quote, held=held, bankroll=10_000, max_drawdown=loss)
    assert stakes(result, "action", "quantity") == [("sell", 2000)] * 2
    assert result.beyond_limit


def test_hundreds_of_favourites_keep_a_drawdown_limit():
    chance, count, power = 0.99, 300, np.log(0.1) / np.log(0.9)
    result = plan(*[{"probability": chance, "odds": 1.03}] * count, max_drawdown=0.1)
    wins = np.arange(count + 1)
    growth = 1 + result.staked / count / 100_000 * (1.03 * wins - count)
    assert result.staked > 90_000
    assert binom.pmf(wins, count, chance) @ growth**-power <= 1


def test_short_favourites_solve_under_a_steep_drawdown_limit():
    random, power = np.random.default_rng(4), np.log(0.1) / np.log(0.95)
    odds = random.uniform(1.01, 1.05, 100)
    chances = (random.lognormal(0, 0.03, 100) / odds).clip(max=0.998)
    rows = [{"probability": p, "odds": each} for p, each in zip(chances, odds, strict=True)]
    result = plan(*rows, max_drawdown=0.05)
    stake, price, chance = result.orders.select("stake", "price", "probability").to_numpy().T
    won = random.random((50_000, len(stake))) < chance
    assert np.mean((1 + (won / price - 1) @ stake / 100_000) ** -power) < 1.01
    assert result.staked > 50_000


def test_a_named_venue_among_several_is_the_only_one_bought_at():
    quotes = [
        {"contract": "A", "probability": 0.6, "yes_ask": ask, "venue": venue}
        for ask, venue in [(0.5, "polymarket"), (0.4, "bookmaker:Hills")]
    ]
    assert stakes(plan(*quotes), "venue") == [("bookmaker:Hills",)]
    assert stakes(plan(*quotes, venue="polymarket"), "venue") == [("polymarket",)]
    with pytest.raises(bets.InputError, match="has only bookmaker:Hills, polymarket"):
        plan(*quotes, venue="kalshi")


def test_hundreds_of_markets_that_go_wrong_together_stake_as_their_best_alone():
    rows = [
        {"event": "E", "probability": 0.6, "yes_ask": 0.5 + at / 5000, "no_ask": 0.52}
        for at in range(400)
    ]
    assert stakes(plan(*rows), "contract", "stake") == [("c0", pytest.approx(20_000, abs=0.5))]


def test_a_drawdown_limit_that_binds_is_named():
    result = plan({"probability": 0.6, "price": 0.5}, max_drawdown=0.3)
    assert result.limits["limit"].to_list() == ["--max-drawdown"]


def test_a_users_terms_loosen_no_other_venue_and_no_quotes_own_cap():
    assert plan({"probability": 0.9, "odds": 2.0, "max_stake": 50}, max_stake=500).staked == 50
    rows = [{"probability": 0.9, "price": 0.5, "venue": name} for name in ("predictit", "betfair")]
    result = plan(*rows, max_stake=5000, commission=0.02)
    assert dict(stakes(result, "venue", "stake")) == {"predictit": 3500, "betfair": 5000}
    assert result.fees.count("commission") == 1


@pytest.mark.parametrize("venue", ["none", "bookmaker"])
def test_quotes_in_odds_give_orders_in_odds(venue):
    quotes = pl.DataFrame({"contract": ["a"], "probability": 0.5, "odds": "13/10"})
    (order,) = bets.optimize(quotes=quotes, venue=venue, kelly=1, bankroll=1300).orders.to_dicts()
    assert (order["bet"], order["odds"], order["backers_stake"]) == ("back", 2.3, 150)
    assert bets.price(quotes=quotes, venue=venue).bets["odds"].to_list() == [2.3, None]


def test_the_best_level_is_placed_first():
    book = pl.DataFrame(
        {"contract": "a", "probability": 0.62, "yes_ask": [0.52, 0.5], "yes_ask_size": [5000, 300]}
    )
    assert bets.optimize(quotes=book, venue="kalshi").orders["price"].to_list() == [0.5, 0.52]


def test_an_unpriced_runner_can_still_win():
    race = pl.DataFrame(
        {
            "market": "r",
            "contract": ["a", "b", "c"],
            "probability": [0.6, 0.39, None],
            "odds": [1.8, 2.6, 15],
        }
    )
    plan = bets.optimize(quotes=race)
    assert plan.staked > 0
    assert plan.worst_case == pytest.approx(-plan.staked)


@pytest.mark.parametrize(
    ("rule", "price", "cause"),
    [
        ("winner = 'ann'", 0.1, "did you mean 'Ann'"),
        ("winner = 'An'", 0.86, "false in every scenario"),
        ("share > 0", 0.04, "true in every scenario"),
    ],
)
def test_a_mistyped_rule_is_not_a_sure_thing(rule, price, cause):
    outcomes = pl.DataFrame({"winner": ["Ann", "Bob"], "share": [0.6, 0.1]})
    quotes = pl.DataFrame({"contract": ["a"], "rule": rule, "price": price})
    with pytest.raises(bets.InputError, match=cause):
        bets.optimize(outcomes, quotes)


def test_chances_of_scenarios_that_miss_one_are_not_passed_over():
    outcomes = pl.DataFrame({"a": [1, 0, 1], "probability": [0.1, 0.7, 0.1]})
    with pytest.raises(bets.InputError, match=r"probability sums to 0\.9"):
        bets.optimize(outcomes, pl.DataFrame({"contract": ["a"], "price": 0.5}))
