"""Measure nodes, noisy links and false-alarm rates against the usual practice.

    python benchmarks/networks.py DATA_FOLDER [nodes] [links] [alarms]

The folder holds NAME.csv.gz and multiclass/NAME.csv.gz, each with a last column `label`.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fewbits import JointClassifier, evaluate

FOLDS = 3
RATE = 0.01
LINK_SETS = ("magic", "htru2", "phoneme", "spambase", "occupancy", "multiclass/satimage")


def read(folder, name):
    table = pd.read_csv(folder / f"{name}.csv.gz")
    return table.drop(columns="label"), table["label"].to_numpy()


def blocks(rows, size):
    """Each row's fold, dealt in blocks of neighbouring rows."""
    return np.arange(rows) // size % FOLDS


def grouped(columns, key):
    return {
        node: [c for c in columns if key(c) == node] for node in dict.fromkeys(map(key, columns))
    }


def node_tasks(folder):
    X, y = read(folder, "multiclass/room_occupancy")
    yield "room_occupancy", X, y > 0, grouped(X, lambda c: c[:2]), blocks(len(y), 500)
    X, y = read(folder, "multiclass/arem")
    links, recordings = grouped(X, lambda c: c[-5:]), blocks(len(y), 480)
    yield "arem, upright", X, np.isin(y, ["standing", "walking"]), links, recordings
    X, y = read(folder, "multiclass/satimage")
    pixels, strips = grouped(X, lambda c: c.split("_")[0]), blocks(len(y), 200)
    yield "satimage, damp", X, np.isin(y, [4, 7]), pixels, strips


def booster():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=60, num_leaves=15, n_jobs=1, verbose=-1)


def linear():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def local_then_fuse(X, y, test, nodes, local):
    """For 1 and 2 bits: each node sends its classifier's decision, and then its confidence too."""
    own, sent = [], []
    for columns in nodes.values():
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
        own.append(
            cross_val_predict(local(), X[columns], y, cv=folds, method="predict_proba")[:, 1]
        )
        sent.append(local().fit(X[columns], y).predict_proba(test[columns])[:, 1])
    for cuts in ([0.5], [0.2, 0.5, 0.8]):
        codes, new = (np.digitize(np.transpose(chances), cuts) for chances in (own, sent))
        yield booster().fit(codes, y).predict(new)


def nodes(folder):
    print(f"{'error %':<18}{'bits':>5}{'fewbits':>9}{'boosted':>9}{'linear':>9}{'CPU s':>8}")
    table = []
    for name, X, y, sensors, folds in node_tasks(folder):
        wrong, spent = np.zeros((2, 3)), np.zeros(2)
        for fold in range(FOLDS):
            train, test = folds != fold, folds == fold
            for bits in (1, 2):
                start = time.process_time()
                ours = JointClassifier(levels=2**bits, sensors=sensors).fit(X[train], y[train])
                spent[bits - 1] += (time.process_time() - start) / FOLDS
                wrong[bits - 1, 0] += np.sum(ours.predict(X[test]) != y[test])
            for k, local in enumerate((booster, linear), 1):
                decisions = local_then_fuse(X[train], y[train], X[test], sensors, local)
                wrong[:, k] += [np.sum(decided != y[test]) for decided in decisions]
        for bits, errors in enumerate(100 * wrong / len(y), 1):
            print(f"{name:<18}{bits:>5}{cells(errors)}{spent[bits - 1]:>8.1f}", flush=True)
            table.append(errors)
    print(f"{'mean':<23}{cells(np.mean(table, axis=0))}")


def links(folder):
    print(f"{'error %, 8 bits':<22}{'clean':>9}{'5% flips':>18}{'10% dropout':>18}")
    print(f"{'':<31}" + f"{'ignored':>9}{'trained':>9}" * 2)
    table = []
    for name in LINK_SETS:
        X, y = read(folder, name)
        test = blocks(len(y), 200 if name == "occupancy" else 1) == 0
        blind = JointClassifier(bits=8).fit(X[~test], y[~test])
        errors = [evaluate(blind, X[test], y[test]).error]
        for link in ({"flip": 0.05}, {"dropout": 0.1}):
            trained = JointClassifier(bits=8, **link).fit(X[~test], y[~test])
            errors += [evaluate(each, X[test], y[test], **link).error for each in (blind, trained)]
        table.append(100 * np.array(errors))
        print(f"{name:<22}{cells(table[-1])}", flush=True)
    print(f"{'mean':<22}{cells(np.mean(table, axis=0))}")


def gaussian_sensors(rng, rows, correlation):
    y = rng.random(rows) < 0.5
    noise = np.sqrt(1 - correlation) * rng.normal(size=(rows, 4))
    noise += np.sqrt(correlation) * rng.normal(size=(rows, 1))
    return noise + y[:, None] * [1.6, 1.3, 1.0, 0.7], y


def binned_scorer(X, y, levels):
    """Per-column optbinning cuts, and logistic regression on their weights of evidence."""
    from optbinning import OptimalBinning

    binners = [OptimalBinning(max_n_bins=levels).fit(column, y) for column in X.T]

    def evidence(rows):
        return np.transpose([b.transform(x) for b, x in zip(binners, rows.T, strict=True)])

    fusion = LogisticRegression().fit(evidence(X), y)
    return lambda rows: fusion.decision_function(evidence(rows)).round(9)


def alarm_rates(X, y, fresh, truth, levels):
    """Detections and false alarms: ours, the peer's with the same proof, and with none."""
    ours = JointClassifier(levels=levels, false_alarm=RATE).fit(X, y)
    score = binned_scorer(X, y, levels)
    falling, new = np.sort(score(X[~y]))[::-1], score(fresh)
    # The peer is spared a hold-out: all the negatives set both its cuts and its threshold.
    proven = int(binom.ppf(1 - ours.confidence, len(falling), RATE)) - 1
    decisions = ours.predict(fresh), new > falling[proven], new > falling[int(RATE * len(falling))]
    return [100 * each[rows].mean() for each in decisions for rows in (truth, ~truth)]


def alarm_tasks(folder):
    for name, correlation in (("independent", 0.0), ("correlated", 0.5)):
        fresh = gaussian_sensors(np.random.default_rng(99), 400_000, correlation)
        for rows, repeats in ((20_000, 4), (200_000, 2)):
            rngs = map(np.random.default_rng, range(repeats))
            runs = [(*gaussian_sensors(rng, rows, correlation), *fresh) for rng in rngs]
            yield f"{name}, {rows:,}", runs
    X, y = read(folder, "magic")
    X, y, test = X.to_numpy(), y == "g", blocks(len(y), 1) == 0
    yield "magic", [(X[~test], y[~test], X[test], y[test])]


def alarms(folder):
    print(f"{'% detected, % false':<30}{'fewbits':>18}{'binned, proven':>18}{'binned, tuned':>18}")
    for name, runs in alarm_tasks(folder):
        for levels in (2, 4):
            rates = np.mean([alarm_rates(*run, levels) for run in runs], axis=0)
            print(f"{name:<22}{levels} levels{cells(rates)}", flush=True)


def cells(figures):
    return "".join(f"{figure:>9.2f}" for figure in figures)


def main():
    studies = {study.__name__: study for study in (nodes, links, alarms)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(studies)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.studies or studies:
        studies[name](arguments.folder)


if __name__ == "__main__":
    main()
