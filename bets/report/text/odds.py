"""What `bets odds` says, in the terminal and in its report."""

from bets.backtest.scoring.bias import Bias
from bets.data.tables.names import JOINT
from bets.report.text import Screen
from bets.report.words import Column, percent
from bets.sim.implied import counted
from bets.sim.odds import Odds


def show(result: Odds, screen: Screen) -> None:
    contracts, books = result.contracts, result.markets.height
    if contracts.height == 1 and result.margin is None and contracts["probability"].count():
        chance = percent(result.probabilities.item(), 2)
        screen.answer(
            f"That is a chance of {chance}, margin included. Give every price to remove it."
        )
    elif result.margin is None:
        screen.answer("No book is whole, so no margin can be measured.")
    elif books == 1:
        screen.answer(f"The margin is {percent(result.margin, 2)}.")
    else:
        usable = counted(result.markets.filter(status="usable").height, "whole book")
        screen.answer(f"The mean margin is {percent(result.margin, 2)} over {usable} of {books:,}.")
    names = {}
    if books > 1:
        names["market"] = Column("Market")
        market, contract = (contracts[name].cast(str) for name in ("market", "contract"))
        contracts = contracts.with_columns(contract.str.strip_prefix(market + JOINT))
    names |= {name: Column(name.title()) for name in ("contract", "venue") if name in contracts}
    figures = {
        "odds": Column("Decimal odds", "{:.4g}".format),
        "price": Column("Implied", lambda value: percent(value, 2)),
        "probability": Column("Probability", lambda value: percent(value, 2)),
        "fair_odds": Column("Fair odds", "{:.4g}".format),
    }
    screen.table("Probabilities", contracts, names | figures, most=40, file="contracts")


def show_fit(result: Bias, screen: Screen) -> None:
    if result.best == "none":
        screen.answer("Neither correction beat the uncorrected prices on data left out of the fit.")
    else:
        value = getattr(result, result.best)
        screen.answer(f"The {result.best} did best on data left out: --{result.best} {value:.3g}")
    columns = {
        "correction": Column("Correction"),
        "value": Column("Fitted", "{:.3f}".format),
        "brier": Column("Brier", "{:.4f}".format),
        "log_loss": Column("Log loss", "{:.4f}".format),
    }
    screen.say(
        f"Each value is fitted to all {result.markets:,} markets. Above 1, long shots won less "
        "often than their prices said. The scores come from fits that left out the markets scored."
    )
    screen.table("Corrections (lower scores are better)", result.held_out, columns)
    fold = {"fold": Column("Fold", str), "markets": Column("Markets", "{:,}".format)}
    screen.table("Each fold in time order, fitted to the others", result.folds, fold | columns)
