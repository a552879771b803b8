"""What the benchmarks of the two comparisons share: the models, their arguments, and fitting weights."""

import argparse
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from memgov.cli.database import set_up_django
from memgov.cli.parts import fetch_models


def arguments(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--fit", action="store_true", help="print weights fitted to these sets, in place of the counts")
    return parser.parse_args()


@contextmanager
def local_models():
    """Yields the worker's models, with Django set up in a throwaway home. No database is started."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["MEMGOV_HOME"] = home
        set_up_django()
        fetch_models()
        from corrections.comparison.inference import load_models

        yield load_models()


def share(hits, total):
    return f"{hits} of {total}" + (f" ({hits / total:.0%})" if total else "")


def fitted_weights(examples, *, penalty):
    """Fits a logistic regression to pairs of signs and a label, by Newton's method with a ridge penalty."""
    names = list(examples[0][0])
    signs = np.array([[each[name] for name in names] for each, _ in examples], dtype=float)
    labels, weights = np.array([label for _, label in examples], dtype=float), np.zeros(len(names))
    for _ in range(50):
        chances = (1 + np.tanh(signs @ weights / 2)) / 2
        curvature = (signs.T * chances * (1 - chances)) @ signs + penalty * np.eye(len(names))
        weights -= np.linalg.solve(curvature, signs.T @ (chances - labels) + penalty * weights)
    return dict(zip(names, weights.round(2).tolist(), strict=True))
