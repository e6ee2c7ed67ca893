"""Time one SA-BFGS fit: Tidewood's, and python-ldl's if an interpreter that has it is named.

python -m benchmarks.species_fits [PYTHON]
"""

import json
import os
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.special import rel_entr

SETS = ("Yeast_alpha", "Yeast_spo", "SJAFFE", "SBU_3DFE")
REPEATS = 3


def time_fit(library: str, path: str) -> tuple[float, float]:
    """The least CPU seconds of `REPEATS` fits, and the mean KL on the training samples."""
    data = loadmat(path)
    features, shares = data["features"], data["labels"]
    if library == "tidewood":
        from tidewood.species import make_learner

        learner = make_learner("sa-bfgs")
    else:
        from pyldl.algorithms import SA_BFGS

        learner = SA_BFGS(random_state=0)
    if library == "python-ldl, prepared":
        # It neither standardises nor has an intercept, and needs both to reach the same optimum.
        standard = (features - features.mean(axis=0)) / features.std(axis=0)
        features = np.column_stack([standard, np.ones(len(features))])
    timer = timeit.Timer(lambda: learner.fit(features, shares), timer=time.process_time)
    seconds = min(timer.repeat(REPEATS, number=1))
    return seconds, float(rel_entr(shares, learner.predict(features)).sum(axis=1).mean())


def main(peer: str | None = None) -> None:
    from benchmarks.timing import ROOT, SHARED_DATA, print_header, print_row

    def run(python: str, library: str, path: Path) -> list[float]:
        code = f"from {__spec__.name} import *; print(json.dumps(time_fit(*sys.argv[1:])))"
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        command = [python, "-c", code, library, str(path)]
        return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))

    libraries = ["python-ldl", "python-ldl, prepared"] if peer else []
    print_header("Set", "Tidewood", *libraries)
    for name in SETS:
        path = SHARED_DATA / "ldl" / f"{name}.mat"
        ours, our_loss = run(sys.executable, "tidewood", path)
        cells = [f"{1000 * ours:.0f} ms, KL {our_loss:.6f}"]
        for seconds, loss in (run(str(peer), library, path) for library in libraries):
            cells.append(f"{seconds / ours:.1f} times as long, KL {loss:.6f}")
        print_row(name, *cells)


if __name__ == "__main__":
    main(*sys.argv[1:])
