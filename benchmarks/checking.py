"""Finding and repairing wrong labels, beside cleanlab (which must be installed).

python -m benchmarks.checking DATA_FOLDER [--pools digits,crowd] [--seeds 1]
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import askless
from askless.checking.ranking import examine
from askless.tables.loading import load as load_table
from benchmarks import peers
from benchmarks.common import CACHE, fresh_job, kept, table
from benchmarks.pools import POOLS, ROWS, load, peer_features
from benchmarks.predicted import AUDITS, flipped

NAMES = ("digits", "spambase", "clinc_domain", "agnews")
FLIPS, TARGET = 0.06, 0.02
#: The pool with real wrong labels, from a crowd, and the error that is certified on it.
CROWD, CROWD_TARGET = "crowd", 0.05


def labelled(name: str, folder: Path) -> tuple[str, pd.DataFrame, np.ndarray]:
    """The pool's own name, its rows with a column `given`, and the truth."""
    pool = "agnews" if name == CROWD else name
    rows, truth = load(POOLS[pool], folder)
    if name == CROWD:
        given = pd.read_csv(folder / "helped/agnews.csv").sample(ROWS, random_state=0).predicted
    else:
        given = flipped(truth, FLIPS, 0)
    return pool, pd.DataFrame(rows).rename(columns=str).assign(given=np.asarray(given)), truth


def cleanlab(name: str, folder: Path, target: float) -> dict[str, list[float]]:
    """For each model and each of cleanlab's scores: average precision, and questions to certify."""
    from cleanlab.rank import get_label_quality_scores

    warnings.simplefilter("ignore")
    pool, rows, truth = labelled(name, folder)
    x, given = peer_features(pool, folder), np.unique(rows.given, return_inverse=True)[1]
    scale, wrong = 1 / x.var(axis=0).sum(), rows.given.to_numpy() != truth
    models = {f"logistic {c}": LogisticRegression(C=c * scale, max_iter=300) for c in (1, 5, 25)}
    models["k-NN"] = KNeighborsClassifier(20, weights="distance")
    if "text" not in rows:
        models["forest"] = RandomForestClassifier(min_samples_leaf=2, random_state=0)
        models["boosted"] = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    measured = {}
    for model, classifier in models.items():
        chances = cross_val_predict(classifier, x, given, cv=5, method="predict_proba")
        for method in ("self_confidence", "normalized_margin"):
            quality = get_label_quality_scores(given, chances, method=method)
            step = peers.Step(0, wrong[np.argsort(-quality, kind="stable")])
            cost = min(peers.pac_cost(step, target * len(rows), 0, AUDITS).values())
            measured[f"{model}, {method}"] = [average_precision_score(wrong, -quality), cost]
    return measured


def ranked(name: str, folder: Path) -> float:
    pool, rows, truth = labelled(name, folder)
    doubt = examine(load_table(rows), "given", {}, CACHE / pool).doubt
    return float(average_precision_score(rows.given.to_numpy() != truth, doubt))


def repaired(name: str, folder: Path, target: float, seed: int) -> int:
    pool, rows, truth = labelled(name, folder)
    options = {"predicted": "given", "max_error": target, "seed": seed, "path": fresh_job(pool)}
    return askless.label(rows, truth.__getitem__, **options).questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder of benchmarks.pools")
    parser.add_argument("--pools", default=",".join([*NAMES, CROWD]))
    parser.add_argument("--seeds", type=int, default=1, help="of the repair; 0 leaves it out")
    args = parser.parse_args()
    lines, ratios = [], []
    for name in args.pools.split(","):
        case = name, args.folder
        target = CROWD_TARGET if name == CROWD else TARGET
        peer = kept(f"checking/cleanlab-{name}", partial(cleanlab, *case, target))
        best = max(peer, key=lambda recipe: peer[recipe][0])
        precision = kept(f"checking/ranked-{name}", partial(ranked, *case))
        line = [name, best, f"{peer[best][0]:.3f}", f"{precision:.3f}"]
        if args.seeds:
            runs = [
                kept(f"checking/repaired-{name}-{seed}", partial(repaired, *case, target, seed))
                for seed in range(args.seeds)
            ]
            theirs, ours = min(cost for _, cost in peer.values()), float(np.mean(runs))
            ratios.append(theirs / ours)
            line += [theirs, ours, f"{ratios[-1]:.2f}×"]
        lines.append(line)
    header = (
        "Pool | cleanlab's best | Its precision | askless's | cleanlab, then PAC | askless | Ratio"
    )
    table("Wrong labels", header, lines)
    if ratios:
        print(f"\nGeometric mean {geometric_mean(ratios):.2f}×.")


if __name__ == "__main__":
    main()
