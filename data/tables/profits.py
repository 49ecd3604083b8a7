"""The results of bets in a log that gives only what each one made."""

import numpy as np
import polars as pl

from bets.data.cells.sheet import Sheet
from bets.frames import with_blanks
from bets.markets.tables import RESULT_WORDS

_ENDINGS = np.array([RESULT_WORDS[w] for w in ("void", "won", "lost", "half won", "half lost")])
_CENT = 0.01 + 1e-9
_ROUNDED_ODDS = 0.01
"""The share of a stake by which a profit may be off, as when 1.91 stands for 10/11."""
_MOST_CHARGED = 0.1
"""The share of a profit or a loss that commission or fees may explain."""
_UNLIKELY = 0.01


def results_by_profit(sheet: Sheet, bets: pl.DataFrame) -> pl.DataFrame:
    """Return each bet's own `payout` and `refund`, and whether it is `settled`.

    A profit that fits no win, loss or refund is that of a cash-out or a dead heat, so the bet is
    paid the share that gives it.
    """
    price, quantity, profit = (bets[n].to_numpy() for n in ("price", "quantity", "stated_profit"))
    # What was traded out of has a profit but no result.
    sold = bets["contract"].is_in(bets.filter(action="sell")["contract"].implode()).to_numpy()
    profit = np.where(sold | (quantity == 0), np.nan, profit)
    fee = bets["fee"].fill_null(0).to_numpy() if "fee" in bets else 0.0
    stake, (win, refund) = price * quantity, _ENDINGS.T[:, :, None]
    made = win * quantity + (refund - 1) * stake
    slack = _CENT + _ROUNDED_ODDS * stake * (win > 0)
    fits = (profit <= made + slack) & (profit >= made - slack - fee - _MOST_CHARGED * abs(made))
    win, refund = _ENDINGS[np.where(fits, abs(made - profit), np.inf).argmin(axis=0)].T
    settled = profit == profit
    other = settled & ~fits.any(axis=0)
    share = (profit + fee + stake) / np.where(settled, quantity, 1)
    win, refund = np.where(other, share, win), np.where(other | ~settled, 0, refund)
    written = sheet["profit"]
    advice = f"Add a result column, or pass {sheet.columns_with('profit', '')}"
    cause = f"{{}} is more than this bet could win or lose. {advice}"
    sheet.refuse(pl.Series(other & ((share < 0) | (share > 1))), written, cause)
    if (win[settled] == 1).all() and price[settled].prod() < _UNLIKELY:
        cause = f"{{}} may be what the bet stood to win, since every profit is a win. {advice}"
        sheet.refuse(pl.Series(settled), written, cause)
    sheet.note(
        f"{sheet.source} has no result column, so each bet's result is worked out from its profit."
        + f" Bets that neither won nor lost, as in a cash-out, are paid as stated: {other.sum():,}."
        * bool(other.any())
    )
    win = np.where(settled & (refund < 1), win, np.nan)
    return with_blanks({"payout": win, "refund": refund, "settled": settled})
