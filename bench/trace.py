"""Tracers in the fields of a real file: one core, CPU time, reading included"""

import fieldpack as fp
import numpy as np
from fieldpack import trace

from .support import DATA, heading, one_core, race, row


def run() -> None:
    rng = np.random.default_rng(0)
    heading("1,000 particles", "Million steps a second")
    runs = {"fixed Boris steps": {"step": 1e-3}, "adaptive steps": {"tolerance": 1e-9}}
    with one_core():
        for name, rank in ("ionosphere_amr1", "3D"), ("polar_f32", "2D"):
            dataset = fp.open(DATA / "vlsv" / f"{name}.vlsv")
            low, high = np.reshape(dataset.grid().extent, (2, 3))
            seeds = np.hstack([rng.uniform(low, high, (1000, 3)), rng.normal(0, 3e5, (1000, 3))])
            for kind, options in runs.items():

                def push(call: tuple = (dataset, seeds), options: dict = options) -> int:
                    return trace.particles(*call, end=30, threads=1, **options)["steps"].sum()

                row(f"{kind} in {rank}", push() / 1e6 / race(push, rounds=3)[0])
