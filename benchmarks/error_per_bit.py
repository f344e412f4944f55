"""Held-out error at a fixed number of bits: fewbits beside the pipelines in peers.py.

    python benchmarks/error_per_bit.py DATA [--results FILE] [--rows N] [--noise N] [--plot FILE]

DATA is a folder of gzipped CSV files whose target is the column `label`. Each set is cut to
15,000 rows and split into three stratified folds. Where the rarer of two classes is under 15% of
the rows, classes are weighted equally, in the fit and in the error.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

from fewbits import JointClassifier

BUDGETS = (4, 8, 16, peers.EACH)


def load(path, rows, noise):
    """Classes are numbered from the commonest. Noise columns are shuffled copies of real ones."""
    table, rng = pd.read_csv(path, na_values="?"), np.random.default_rng(0)
    order = table["label"].value_counts().index
    table = table.iloc[rng.permutation(len(table))[:rows]].reset_index(drop=True)
    y = order.get_indexer(table.pop("label"))
    for i, name in enumerate(rng.choice(table.columns, noise)):
        table[f"noise{i}"] = table[name].sample(frac=1, random_state=i).to_numpy()
    return table, y


def ours(train, y, test, class_weight, budgets):
    for budget in budgets:
        limit = {"levels": 4} if budget == peers.EACH else {"bits": budget}
        classifier = JointClassifier(class_weight=class_weight, **limit).fit(train, y)
        yield "fewbits", budget, classifier.predict(test)


def measure(paths, methods, rows, noise):
    records = []
    for path in paths:
        X, y = load(path, rows, noise)
        is_rare = y.max() == 1 and y.mean() < 0.15
        weight, score = ("balanced", balanced_accuracy_score) if is_rare else (None, accuracy_score)
        for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
            found = methods(X.iloc[train], y[train], X.iloc[test], weight, BUDGETS)
            for method, budget, predicted in found:
                error = 100 * (1 - score(y[test], predicted))
                records.append((path.name.split(".")[0], method, str(budget), error))
    return pd.DataFrame(records, columns=["set", "method", "budget", "error"])


def show(results):
    by_set = results.pivot_table("error", ["set", "method"], "budget", sort=False)
    print(by_set.groupby("method").mean().round(2).to_string(na_rep=""))
    own = by_set.xs("fewbits", level="method").dropna(axis=1)
    best = by_set.drop("fewbits", level="method").groupby("set").min()[own.columns]
    print("\nfewbits (and the best peer on that set and budget)")
    print((own.map("{:.2f}".format) + best.map(" ({:.2f})".format)).to_string())


def plot(results, path):
    from matplotlib.figure import Figure

    means = results.pivot_table("error", "method", "budget")
    floor, means = means["none"].min(), means[["4", "8", "16"]]
    lines = {
        "best optbinning pipeline": (means[means.index.str.startswith("optb")].min(), "#aab2bd"),
        "best of all peers": (means.drop("fewbits").min(), "#5b6573"),
        "fewbits": (means.loc["fewbits"], "#2563eb"),
    }
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="bits", ylabel="held-out error (%)")
    for label, (errors, colour) in lines.items():
        axes.plot(list(errors.index), errors, "o-", color=colour, label=label)
    axes.axhline(floor, color="#5b6573", linestyle=":", label="LightGBM, unquantized")
    axes.set_title(f"Mean of {results['set'].nunique()} public data sets", fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--results", type=Path, help="keeps the peers' errors for the next run")
    parser.add_argument("--rows", type=int, default=15_000)
    parser.add_argument("--noise", type=int, default=0, help="useless columns to add")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    paths = sorted(options.data.glob("*.csv.gz"))
    if options.results and options.results.exists():
        theirs = pd.read_csv(options.results, dtype={"budget": str})
    else:
        with warnings.catch_warnings(action="ignore"):
            theirs = measure(paths, peers.predictions, options.rows, options.noise)
        if options.results:
            theirs.to_csv(options.results, index=False)
    results = pd.concat([measure(paths, ours, options.rows, options.noise), theirs])
    show(results)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
