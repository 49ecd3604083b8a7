"""The terms that a newcomer may not know. Each is explained under the first table to use it."""

import re
from collections.abc import Iterable

TERMS = {
    "Liability": "What a lay can lose. It is not the stake that a bet slip asks for.",
    "Stake to type": "What the bet slip asks for. For a lay, that is the backer's stake.",
    "Worst price": "If the price has moved past this, the bet has no edge.",
    "Worst odds": "If the odds have moved past these, the bet has no edge.",
    "Refund": "The model's chance that the stake comes back, as in a push.",
    "Fair": "The model's chance that the bet wins.",
    "Kelly": "The stake that grows a bankroll fastest, if the model is right.",
    "Growth": "The rate at which such bets would compound wealth (the mean of its log).",
    "Edge": "How far the model's chance is above the price.",
    "Deviation": "How far a typical result lies from the mean (the standard deviation).",
    "CVaR": "The mean loss over the worst few scenarios.",
    "At risk": "The most that can be lost, even in results that the model thinks impossible.",
    "Correlation": "At 1, two bets win and lose together. At -1, each wins when the other loses.",
    "Stake or liability": "The money at risk, which for a lay is its liability.",
    "Own side": "For a lay or a No, the chances and the result are those of the contract losing.",
    "Expected ROI": "Profit over money staked, if the closing line were the truth. The closing "
    "line is the market's last price before the start, with its margin taken out.",
    "Realized ROI": "Profit over money staked, as the results fell.",
    "Later ROI": "Profit over money staked, on the later events.",
    "Closing line": "The market's last price before the start, with its margin taken out.",
    "Closing-line value": "How far the closing line beat the price paid, before fees.",
    "Luck": "The chance of at least this profit, if the closing line were the truth.",
    "Return on capital": "Profit over the bankroll and any deposits.",
    "Drawdown": "A fall in wealth, from its highest point until then.",
    "Cost to hedge": "The expected profit given up by trading out at the last prices.",
    "Trust": "The share of a model's disagreement with the market that has proved right. Pass this "
    "run as --record to size stakes by it.",
    "Called": "Markets in which the favourite won. Joint favourites share the credit.",
    "Brier": "The sum of the squared errors in a market's chances, from 0 (perfect) to 2.",
    "Log loss": "Minus the log of the chance given to the winner. Lower is better.",
    "Seat error": "The Brier score summed over the seats.",
    "Sampling error": "How far a chance may be off because only so many scenarios were drawn.",
    "Tipping point": "The chance that this region is the one that decides the election.",
    "House effect": "How far a pollster leans towards the first side, against the others.",
    "Plain mean": "The mean of the last 30 days' polls, or the newest, with no adjustment.",
    "On polls": "The average's share of the forecast. The regression has the rest.",
    "Shrunk": "Its error against others in the same races, moved towards 0 if those were few.",
    "Lean": "Its mean miss towards the first side, shrunk in the same way.",
    "Standard error": "How far an estimate may be off by chance.",
    "Clustered": "The standard error if the rows of a group miss together. Trust this one.",
    "Fold": "A run of markets that is left out of a fit, and then used to test it.",
}
_BY_CASE = {term.lower(): term for term in TERMS}
_ANY = re.compile(rf"\b({'|'.join(sorted(_BY_CASE, key=len, reverse=True))})\b")


def one_line(heading: str) -> str:
    """Undo the breaks that fit a heading to a terminal."""
    return heading.replace("-\n", "-").replace("\n", " ")


def terms_in(headings: Iterable[str]) -> dict[str, str]:
    """Return the terms in some headings, with their meanings."""
    found = _ANY.findall(one_line("; ".join(headings)).lower())
    return {_BY_CASE[term]: TERMS[_BY_CASE[term]] for term in found}


def new_terms(headings: Iterable[str], explained: set[str]) -> dict[str, str]:
    """Return the terms that are not yet explained, and count them as explained from now on."""
    terms = {term: words for term, words in terms_in(headings).items() if term not in explained}
    explained.update(terms)
    return terms
