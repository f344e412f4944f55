"""Fit to all the rows and without each fold, and test each fold's model on that fold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewbits.analysis.evaluation import Performance, performance_of
from fewbits.analysis.folds import Folds
from fewbits.arrays import Floats, class_masses
from fewbits.data.sampling import taken
from fewbits.data.source import InMemory, Source
from fewbits.data.training import Training
from fewbits.estimators.intake import Intake
from fewbits.fitting.request import Request
from fewbits.jit import interruptible
from fewbits.model import Model
from fewbits.randomness import stream
from fewbits.report.replay import Replay
from fewbits.search.network.design import NetworkPlan
from fewbits.threads import one_blas_thread, thread_map


class Outcome(NamedTuple):
    performance: Performance  # on the held-out rows
    spread: float
    sensors: dict[str, int]  # of the fit to all the rows
    sent: float | None  # by a stream, in each held-out row


@dataclass(frozen=True)
class Validation:
    intake: Intake
    request: Request
    plan: NetworkPlan
    folds: Folds

    @classmethod
    def on(cls, intake: Intake, request: Request) -> "Validation":
        _, plan = request.planned(intake.rows, intake.evidence)
        return cls(intake, request, plan, Folds.of(intake.rows, intake.evidence, request.settings))

    def of(self, fit: Callable[[Source], Model]) -> Outcome:
        intake, each = self.intake, self.folds.each
        sources: list[Source] = [intake.source, *(InMemory(fold.train) for fold in each)]
        with interruptible(), one_blas_thread():
            whole, *models = thread_map(fit, sources)
        tests = [(m, rows) for m, fold in zip(models, each, strict=True) for rows in fold.tests]
        found = [(self._streamed if whole.stream else self._tested)(*test) for test in tests]
        confusions, sent = np.array([own for own, _ in found]), sum(count for _, count in found)
        confusion, evidence = confusions.sum(axis=0), intake.evidence
        weighted = evidence.totals * (1 if self.request.target else evidence.class_weights)
        shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1e-300)
        performance = Performance(intake.rows.classes, shares * weighted[:, None], False)
        bearing = np.eye(2)[1] if self.request.target else weighted / weighted.sum()
        return Outcome(
            performance.swapped() if intake.is_swapped else performance,
            self.folds.spread(confusions, bearing),
            {name: spent for name, spent in whole.bits.items() if spent},
            sent / sum(len(rows.labels) for _, rows in tests) if whole.stream else None,
        )

    def unmet(self) -> Outcome:
        """That of a budget which gives no model."""
        classes = self.intake.rows.classes
        nothing = Performance(classes, np.full((len(classes),) * 2, math.nan), False)
        return Outcome(nothing.swapped() if self.intake.is_swapped else nothing, math.nan, {}, None)

    def _tested(self, model: Model, rows: Training) -> tuple[Floats, float]:
        words = [rows.encoder(model.sensors[j].quantizer)(slice(None)) for j in model.fusion.levels]
        codes = np.reshape(words, (len(words), len(rows.labels))).T.astype(np.int32)
        return performance_of(model, self.plan.links, codes, rows.labels, rows.weights).confusion, 0

    def _streamed(self, model: Model, rows: Training) -> tuple[Floats, float]:
        """The confusion and the messages, when a block starts afresh and links lose messages."""
        groups = None if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
        replay = Replay.of(model, model.transform(taken(rows).frame, groups), rows.labels, groups)
        first = 0 if rows.kept is None else int(rows.kept[0])
        rng = stream("links", self.request.settings.seed, first)
        decided = replay.over(self.plan.links, rng).decided
        rows, classes = rows.subset(replay.order), len(rows.classes)
        confusion = class_masses(decided, classes, rows.labels, rows.weights, classes)
        return confusion, replay.messages * len(decided)
