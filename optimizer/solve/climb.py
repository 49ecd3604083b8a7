"""One compiled search for growth, from a start that keeps the limits on risk."""

from bets.compiled import shared
from bets.optimizer.events.joint import Joint, add_up
from bets.optimizer.program.problem import LOSS, NO_LIMIT, RISK, Problem, evaluate
from bets.optimizer.solve.search import FEASIBILITY_TOLERANCE, search


@shared
def climb(problem: Problem, joint: Joint, wanted: float) -> float:
    """Find a start within the limits on risk, then the most growth. Return the gap."""
    problem.summary[0].forced = False
    if broken_limit(problem) != NO_LIMIT:
        scale(problem, joint, 0.0)
    broken = broken_limit(problem)
    if broken != NO_LIMIT:
        limit = problem.limits[broken]
        before, gap = limit.used, search(problem, joint, broken, wanted)
        if broken_limit(problem) != NO_LIMIT or limit.used > limit.room - FEASIBILITY_TOLERANCE:
            problem.summary[0].forced = True
            return gap
        # The least trade that will do may stop at ruin's edge, so start half-way past it.
        share = (1 + (before - limit.room) / (before - limit.used)) / 2
        scale(problem, joint, share)
        if broken_limit(problem) != NO_LIMIT:
            scale(problem, joint, 1 / share)
    return search(problem, joint, NO_LIMIT, wanted)


@shared
def broken_limit(problem: Problem) -> int:
    """Return a limit on risk that x breaks."""
    tighter = LOSS if problem.limits[LOSS].room < problem.limits[RISK].room else RISK
    for at in (tighter, LOSS + RISK - tighter):
        if problem.limits[at].used > problem.limits[at].room + FEASIBILITY_TOLERANCE:
            return at
    return NO_LIMIT


@shared
def scale(problem: Problem, joint: Joint, share: float) -> None:
    """Multiply x by a share, and work out the rows and the states again."""
    for at in range(len(problem.legs)):
        problem.legs[at].x *= share
    evaluate(problem)
    add_up(problem, joint)
