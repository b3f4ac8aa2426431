"""Trajectory fits against R's flexmix on one core, and time and memory at 100,000 people.

`python -m benchmarks.trajectories OTHER_CHECKOUT` also times the one-score fit against that one.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import flexmix
from benchmarks.timing import cpu_seconds
from graysift.trajectories.fit import fit_trajectories

PEOPLE, VISITS, STARTS = 2_546, 8, 20
CEILING = 30
CURVES = np.array([[22.0, -0.5, -0.04], [25.0, -0.1, -0.01], [28.0, 0.3, -0.02]])
FURTHER_SCORES = {  # each group's curve, and the noise
    "fluency": (np.array([[30.0, -1.0, 0.0], [31.0, -0.4, 0.0], [34.0, 0.0, -0.03]]), 7.0),
    "recall": (np.array([[9.0, -0.1, -0.02], [10.5, -0.2, 0.0], [11.0, 0.0, 0.0]]), 2.5),
}

fit = partial(fit_trajectories, subject="id", time="years", starts=STARTS, threads=1)


def synthetic_visits(people):
    """Three overlapping groups, seen about yearly; no two visits share a time."""
    rng = np.random.default_rng(0)
    group = rng.choice(3, people, p=[0.2, 0.5, 0.3]).repeat(VISITS)
    years = np.tile(np.arange(VISITS), people) + rng.uniform(-0.3, 0.3, people * VISITS)
    visits = pd.DataFrame({"id": np.arange(people).repeat(VISITS), "years": years})
    for name, (curves, noise) in ({"score": (CURVES, 3.0)} | FURTHER_SCORES).items():
        visits[name] = rng.normal(
            (curves[group] * years[:, None] ** np.arange(3)).sum(axis=1), noise
        )
    return visits


def with_ceiling(visits):
    return visits.assign(score=visits["score"].clip(upper=CEILING))


def against_flexmix(scores):
    visits = synthetic_visits(PEOPLE)[["id", "years", *scores]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "visits.csv"
        visits.to_csv(path, index=False)
        peer, peer_likelihood, peer_groups = flexmix.timed_fit(path, 3, 2, STARTS)
    ours, plain = cpu_seconds(lambda: fit(visits, scores=scores), repeats=5)
    places = plain.assignments["group"].map(plain.names.index) + 1
    agreement = (places == peer_groups["group"]).mean()
    print(f"{', '.join(scores)}: {PEOPLE:,} people x {VISITS} visits, 3 groups, {STARTS} starts")
    print(f"  flexmix   {peer:7.3f} s  log L {peer_likelihood:.3f}")
    print(f"  graysift  {ours:7.3f} s  log L {plain.log_likelihood:.3f}, with standard errors")
    print(f"  {peer / ours:.0f}x faster; same group for {agreement:.2%} of people")
    assert -0.01 < plain.log_likelihood - peer_likelihood < 0.1, "the likelihoods differ"
    assert agreement > 0.99, "the groups differ"


def beyond_flexmix():
    """What flexmix does not fit."""
    clipped = with_ceiling(synthetic_visits(PEOPLE))
    censored = partial(fit, clipped, score="score", limits=(None, CEILING))
    print(f"score, with {(clipped['score'] == CEILING).mean():.0%} at a ceiling")
    print(f"  censored                 {cpu_seconds(censored, repeats=3)[0]:7.3f} s")
    seconds, _ = cpu_seconds(partial(censored, random_intercept=True), repeats=2)
    print(f"  with a random intercept  {seconds:7.3f} s")


def one_score():
    """The least CPU seconds of 30 fits, by whichever graysift this process imports."""
    visits = synthetic_visits(PEOPLE)
    return cpu_seconds(lambda: fit(visits, score="score"), repeats=30)[0]


def against_checkout(other):
    """The one-score fit here and in another checkout, taking turns in fresh processes."""
    command = [sys.executable, "-c", "from benchmarks.trajectories import *; print(one_score())"]
    times = {Path(__file__).parents[1]: [], Path(other): []}
    for checkout, seconds in 3 * list(times.items()):
        environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
        seconds.append(float(subprocess.check_output(command, env=environment)))
    here, there = map(min, times.values())
    print(f"one score: {here:.4f} s here, {there:.4f} s in {other}: {there / here:.2f}x as fast")


def cost(people, options):
    """CPU seconds of one fit, and the peak memory of the whole process in MB."""
    visits = synthetic_visits(people)
    if "limits" in options:
        visits = with_ceiling(visits)
    seconds, _ = cpu_seconds(lambda: fit(visits, **options))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def at_scale():
    print("100,000 people: time, its ratio to that of 10,000, and peak memory")
    models = {
        "normal": {"score": "score"},
        "censored": {"score": "score", "limits": (None, CEILING)},
        "random intercept": {"score": "score", "random_intercept": True},
        "three scores": {"scores": ["score", *FURTHER_SCORES]},
    }
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        for name, options in models.items():
            small, _ = pool.submit(cost, 10_000, options).result()
            large, peak = pool.submit(cost, 100_000, options).result()
            print(f"  {name:17}{large:6.2f} s  {large / small:4.1f}x  {peak:4.0f} MB")


if __name__ == "__main__":
    against_flexmix(["score"])
    against_flexmix(["score", *FURTHER_SCORES])
    beyond_flexmix()
    for checkout in sys.argv[1:]:
        against_checkout(checkout)
    at_scale()
