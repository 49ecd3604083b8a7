"""Mean utility over independent events, without sampling.

The log of wealth, and its negative powers, are weighted sums of exp(−rate × wealth). The mean of
such an exponential is a product with one factor for each event: its Laplace transform.
"""

import functools
import math

import numpy as np

from bets.arrays import Floats
from bets.compiled import Records, compiled, record, shared

STATE = record(
    probability=float,
    profit=float,
    factor=float,
    gradient=float,  # Of the mean utility, by this state's profit.
    curvature=float,  # Minus the second derivative.
    loss_price=float,
    first_link=int,
    last_link=int,
)
EVENT = record(
    first_state=int,
    last_state=int,
    first_group=int,
    last_group=int,
    first_leg=int,
    legs=int,  # With none, its states need no derivatives.
    lowest=float,
    transform=float,
    # The rest say where its part of a Newton step is kept.
    first_variable=int,
    width=int,
    stride=int,
    first_term=int,
    height=int,
    first_cell=int,
)

COUPLINGS = 8
"""Between events, minus the Hessian is about the sum of the outer products of this many vectors.

Two serve the low rates, which see the bulk of wealth. Near ruin each band of higher rates sees a
scale of its own, and has a vector to itself. Within an event, the Hessian is diagonal and exact.
"""
NEGLIGIBLE = 2e-9
"""Higher rates are dropped once a term is this small, which blurs the log next to ruin."""
WEALTH_EPSILON = 1e-8
"""Money at risk may reach the whole cushion. This much more keeps the logarithm finite there."""
_LOW_NODES = 3
NODES = float, 3 + 2 * _LOW_NODES
"""A quadrature, as the field of a record."""
_LOWEST_RATE = 0.35  # Over the most wealth. Below it, the low nodes stand for the rest of the grid.
_STEEPEST_LOW_END = 20.0  # At higher powers the low end adds nothing, and its rule breaks down.
_FRESH_OCTAVES = 16  # Each squaring doubles the rounding error, so start afresh this often.
_TINY = 1e-100
_BULK, _BAND = 16.0, math.log(8.0)  # The highest of the low rates, and a band's ratio.
_FAINT = 1e-3  # A band with this little curvature is not worth a vector.


@functools.cache
def quadrature(power: float = 0.0) -> Floats:
    """Return nodes for log w, or for (1 − w^-power) / power, good to about 1e-10.

    The rates are a geometric grid. The array has the power, the nodes to an octave and the log of
    their weight, and then the rates and log weights of a Gauss rule for the grid's low end.
    """
    per_octave = math.ceil(math.log(2) / min(0.4, 0.6 / math.sqrt(power + 1)))
    step = math.log(2) / per_octave
    # The low end's moments are geometric series, and Golub and Welsch's method gives its rule.
    low_power = min(power, _STEEPEST_LOW_END)
    moments = 1 / np.expm1(step * (low_power + 1 + np.arange(2 * _LOW_NODES)))
    order = np.add.outer(np.arange(_LOW_NODES), np.arange(_LOW_NODES))
    root = np.linalg.inv(np.linalg.cholesky(moments[order]))
    rates, vectors = np.linalg.eigh(root @ moments[order + 1] @ root.T)
    log_weights = np.log(moments[0] * vectors[0] ** 2) - (low_power + 1) * np.log(rates)
    log_step = math.log(step) - math.lgamma(power + 1)
    return np.concatenate([[power, per_octave, log_step], np.log(rates), log_weights])


@shared
def extremes(events: Records, states: Records) -> tuple[float, float]:
    """Return the least and the most profit that the events can make together."""
    least = most = 0.0
    for number in range(len(events)):
        event = events[number]
        lowest, highest = np.inf, -np.inf
        for at in range(event.first_state, event.last_state):
            lowest, highest = min(lowest, states[at].profit), max(highest, states[at].profit)
        event.lowest = lowest
        least, most = least + lowest, most + highest
    return least, most


@compiled
def mean_utility(
    events: Records, states: Records, couplings: Floats, nodes: Floats, cushion: float, blur: float
) -> tuple[float, float, int]:
    """Return the mean utility of the cushion plus every event's profit, and fill in derivatives.

    Utility is exact above a wealth of `blur`, and above the truth below it. The second number
    bounds by how much, for the log, and the third is how many of the `couplings` were needed.
    That array has a column for each, and a row for each state and then one to work in.
    """
    power, per_octave = nodes[0], int(nodes[1])
    least, most = extremes(events, states)
    poorest = cushion + least
    lowest_rate = math.log(_LOWEST_RATE / max(cushion + most, 1.0))
    highest = (30 + 3 * power) / min(max(poorest, blur), 1.0)
    for at in range(len(states)):
        states[at].gradient = states[at].curvature = 0.0
    for at in range(len(couplings)):
        for band in range(COUPLINGS):
            couplings[at, band] = 0.0
    value = excess = squares = 0.0
    totals, bulk, span = len(states), math.log(_BULK + 1.5 * power), _BAND
    if power > 0:  # Each of its rates sees a narrow range of wealth, so the bands must be narrow.
        span = min(span, (math.log(highest) - bulk) / (COUPLINGS - 1))
    for chain in range(_LOW_NODES + per_octave):
        # Each chain of the grid doubles its rate, so that squaring replaces the exponentials.
        log_rate, log_weight = lowest_rate + (chain - _LOW_NODES) * math.log(2) / per_octave, 0.0
        if chain < _LOW_NODES:
            log_rate, log_weight = lowest_rate + nodes[3 + chain], nodes[3 + _LOW_NODES + chain]
        rate, octave = math.exp(log_rate), 0
        while True:
            log_mean = _transforms(events, states, rate, octave % _FRESH_OCTAVES == 0)
            log_scale = nodes[2] + log_weight + power * log_rate
            term = math.exp(min(log_scale + log_mean - rate * poorest, 600.0))
            constant = math.exp(log_scale - rate)
            value += constant - term
            first, second = term * rate, term * rate * rate
            band = min(2 + int((log_rate - bulk) / span), COUPLINGS - 1) if log_rate > bulk else 0
            moment = second * log_rate * (band == 0)
            couplings[totals, band] += second
            couplings[totals, 1] += moment
            squares += moment * log_rate
            for number in range(len(events)):
                event = events[number]
                for at in range(event.first_state, event.last_state if event.legs else 0):
                    state = states[at]
                    tilted = state.probability * state.factor * event.transform
                    state.gradient += first * tilted
                    state.curvature += second * tilted
                    couplings[at, band] += second * tilted
                    couplings[at, 1] += moment * tilted
            if chain < _LOW_NODES:
                break
            falling = power == 0 or rate * min(poorest, 1.0) > power
            if rate > highest or (falling and term + constant < NEGLIGIBLE):
                # No later term is larger, and they die out once the rate passes 1 / poorest.
                excess += term * max(1 - math.log2(rate * max(poorest, WEALTH_EPSILON)), 0.0)
                break
            rate, log_rate, octave = 2 * rate, log_rate + math.log(2), octave + 1
    return value, excess, _normalize(couplings, squares)


@shared
def _normalize(couplings: Floats, squares: float) -> int:
    """Scale the bands' sums into vectors, the faint ones dropped. Return how many are left."""
    totals, count = len(couplings) - 1, 0
    bulk = max(couplings[totals, 0], _TINY)
    mean = couplings[totals, 1] / bulk
    for at in range(totals):
        couplings[at, 1] -= mean * couplings[at, 0]
    couplings[totals, 0], couplings[totals, 1] = (
        bulk,
        max(squares - mean * mean * bulk, 1e-12 * bulk),
    )
    for band in range(COUPLINGS):
        if band < 2 or couplings[totals, band] > _FAINT * bulk:
            scale = 1 / math.sqrt(couplings[totals, band])
            for at in range(totals):
                couplings[at, count] = couplings[at, band] * scale
            count += 1
    return count


@shared
def _transforms(events: Records, states: Records, rate: float, fresh: bool) -> float:
    """Return the log of the mean of exp(−rate × profit above the least). Keep each reciprocal."""
    log_product, product = 0.0, 1.0
    for number in range(len(events)):
        event, mean = events[number], 0.0
        for at in range(event.first_state, event.last_state):
            state = states[at]
            if not fresh:
                state.factor = state.factor * state.factor if state.factor > _TINY else 0.0
            elif state.profit > event.lowest:
                state.factor = math.exp(rate * (event.lowest - state.profit))
            else:
                state.factor = 1.0
            mean += state.probability * state.factor
        event.transform = 1 / mean
        product *= mean
        if product < _TINY:
            log_product, product = log_product + math.log(product), 1.0
    return log_product + math.log(product)
