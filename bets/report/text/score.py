"""What `bets score` says, in the terminal and in its report."""

import polars as pl

from bets.backtest.scoring.score import Score
from bets.report.names import labels
from bets.report.table import known
from bets.report.text import Screen
from bets.report.text.trust import say_trust, show_trust
from bets.report.words import Column, count, percent
from bets.sim.implied import counted


def show(result: Score, screen: Screen) -> None:
    score, signed = "{:.4f}".format, "{:+.4f}".format
    name, markets = {"name": Column("Name")}, {"markets": Column("Markets", count)}
    names = result.models["name"].to_list()
    short = dict(zip(names, labels(names, 18), strict=True))
    screen.answer(_answer(result))
    scores = {
        "called": Column("Called", "{:,.1f}".format),
        "brier": Column("Brier", score),
        "seat_error": Column("Seat error", "{:,.1f}".format),
        "log_loss": Column("Log loss", score),
    }
    if not result.seats:
        del scores["seat_error"]
    screen.table("Scores, best first", result.models, name | markets | scores, most=20)
    if result.comparisons.height:
        gaps = {"brier_difference": Column("Difference", signed)}
        if result.comparisons["brier_low"].count():
            gaps |= {"brier_low": Column("95% from", signed), "brier_high": Column("to", signed)}
        else:
            gaps |= {"better_in": Column("Better in", count), "worse_in": Column("Worse in", count)}
        title = "Brier on shared markets (below 0, the first is better)"
        pair = name | {"against": Column("Against")} | markets
        screen.table(title, result.comparisons, pair | gaps, most=20)
        say_trust(screen, result.models, names)
        screen.charts()
        show_trust(screen, result.models)
        first, second = result.comparisons.row(0)[:2]
        apart = result.disagreements.filter(name=first, against=second)
        columns = {
            "contract": Column("Contract"),
            "probability": Column(short[first], percent),
            "against_probability": Column(short[second], percent),
            "payout": Column("Result", lambda paid: {0: "lost", 1: "won"}.get(paid, f"{paid:.2f}")),
        }
        screen.table("Where they disagree most", apart, columns, most=8)
    bins = pl.DataFrame({"low": result.calibration["low"].unique().sort()})
    cells = {"low": Column("Said", lambda low: f"{100 * low:.0f}-{100 * low + 10:.0f}%")}
    for each in names[:3]:
        key = f"by {each}"
        cell = pl.struct("frequency", "contracts").alias(key)
        own = result.calibration.filter(name=each).select("low", cell)
        bins = bins.join(own, "low", how="left", maintain_order="left")
        cells[key] = Column(short[each], "{0[frequency]:.0%} of {0[contracts]:,}".format)
    screen.table("Calibration (how many contracts won)", bins, cells)
    why = {"status": Column("Why")} | markets | {"margin": Column("Mean margin", percent)}
    screen.table("Not scored", result.left_out, name | why, most=20)
    each_market = {"market": Column("Market")} | name | {"status": Column("Status")} | scores
    each_market = known(result.by_market, each_market)
    screen.table("Each market", result.by_market, each_market, most=0, file="by_market")


def _answer(result: Score) -> str:
    """Say who was better, on the markets that the two share, and whether that could be luck."""
    best = result.models.row(0, named=True)
    if result.comparisons.is_empty():
        return (
            f"{best['name']} called {best['called']:,.10g} of "
            f"{counted(best['markets'], 'market')}, with a Brier score of {best['brier']:.4f}."
        )
    pair = result.comparisons.row(0, named=True)
    low, high = pair["brier_low"], pair["brier_high"]
    if low is None:
        verdict = f"{pair['events']} events" if pair["events"] > 1 else "One event"
        verdict += " cannot tell skill from luck."
    elif low <= 0 <= high:
        verdict = "The difference could be luck."
    else:
        verdict = f"Over {pair['events']:,} events, that is unlikely to be luck."
    (lower, better), (higher, worse) = sorted(
        [(pair["brier"], pair["name"]), (pair["against_brier"], pair["against"])]
    )
    shared = counted(pair["markets"], "shared market")
    if f"{lower:.4f}" == f"{higher:.4f}":
        return f"{better} and {worse} tied on {shared}, each with a Brier score of {lower:.4f}."
    return (
        f"{better} did better than {worse} on {shared}, with a Brier score of {lower:.4f} "
        f"against {higher:.4f} (lower is better). {verdict}"
    )
