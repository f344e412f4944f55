"""Bring a design within a budget of messages, at the least cost in errors."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fewbits.fitting.stream.memories import Memories, noise_of, with_band
from fewbits.fitting.stream.trials import Design, Judge, Trial
from fewbits.model import parts_of
from fewbits.search.fusion.rules import Rule

HEARTBEAT = -1  # in place of a sensor, for the move that slows it

_FEWER = 0.85  # of a sensor's messages: a wider band that leaves more is no move
_WIDENINGS = 24
_LONGEST_HEARTBEAT = 2**12


class Step(NamedTuple):
    design: Design
    rule: Rule
    errors: float  # on the rows that the rule was fitted to


def quieter(judge: Judge, trial: Trial, blanks: Memories, *, slows: bool) -> Iterator[list[Step]]:
    """Ever quieter designs, with the others that were tried on the way to each.

    A move widens one sensor's dead bands, drops the sensor or, if it `slows`, halves the heartbeat.
    The move that costs the fewest errors for each message saved is taken. The path is the same
    whatever the budget.
    """
    tuning = trial.tuning._replace(trees=0)

    def stepped(design: Design, rule: Rule | None) -> Step:
        arrival = judge.arrival(design)
        rule = rule or arrival.rule(tuning)
        return Step(design, rule, arrival.errors(arrival.scores(rule), trial.centre).sum())

    def moves(now: Step, sensor: int) -> list[Step]:
        design = now.design
        if sensor == HEARTBEAT:
            beat = 2 * (design.heartbeat or _LONGEST_HEARTBEAT)
            return [stepped(replace(design, heartbeat=beat), now.rule)] * (
                beat <= _LONGEST_HEARTBEAT
            )
        found = [stepped(design.without(sensor), None)] if len(design.codes) > 1 else []
        wider = _widened(design, sensor, blanks)
        return found + ([stepped(wider, now.rule)] if wider else [])

    def cost(now: Step, step: Step) -> float:
        saved = int(now.design.counts.sum() - step.design.counts.sum())
        return (step.errors - now.errors + 1) / saved if saved > 0 else float("inf")

    now = stepped(trial.design, None)
    yield [now]
    # A move's cost changes little with the other sensors, so only the likeliest is tried again.
    costs = dict.fromkeys([*now.design.codes, *[HEARTBEAT] * slows], -float("inf"))
    fresh: dict[int, Step] = {}
    while costs:
        if (sensor := min(costs, key=costs.__getitem__)) in fresh:
            now = stepped(fresh[sensor].design, None)
            costs = {j: c for j, c in costs.items() if j in now.design.codes or j == HEARTBEAT}
            fresh = {}
            yield [now]
            continue
        yield (tried := moves(now, sensor))
        best = min(tried, key=lambda step: cost(now, step), default=None)
        if best is None or cost(now, best) == float("inf"):
            del costs[sensor]
        else:
            costs[sensor], fresh[sensor] = cost(now, best), best


def _widened(design: Design, sensor: int, blanks: Memories) -> Design | None:
    """The narrowest bands, by steps of half as much again, that spare enough of its changes."""
    parts = parts_of(design.quantizers[sensor])
    names = [part.column for part in parts if part.levels > 1 and part.column in blanks]
    memories = {name: design.memories.get(name, blanks[name]) for name in names}
    least = {name: max(noise_of(design.log, own) / 2, 1) for name, own in memories.items()}

    def changes(own: Design) -> int:
        return int((own.codes[sensor][1:] != own.codes[sensor][:-1]).sum())

    for _ in range(_WIDENINGS if memories else 0):
        memories = {n: with_band(m, max(1.5 * m.band, least[n])) for n, m in memories.items()}
        if changes(wider := design.remembering(sensor, memories)) < _FEWER * changes(design):
            return wider
    return None
