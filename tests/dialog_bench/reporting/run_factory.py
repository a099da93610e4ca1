from dialog_bench.config.spec import RunSpec
from dialog_bench.runs import MAIN_METRICS, Run


def make_run(success_rates, seed=0, source="a", **fields):
    """A run whose curve has one point per 100 frames, and whose intervals over dialogs are the mean ± 0.01."""
    curve = [
        {"frames": 100 * index, "seconds": 1, "success_rate": rate, "mean_return": 10 * rate, "mean_turns": 5}
        for index, rate in enumerate(success_rates)
    ]
    spec = RunSpec(**{"env": "E-v0", "preset": "PPO", "algorithm": "PPO", "seed": seed} | fields)
    intervals = {name: (curve[-1][name] - 0.01, curve[-1][name] + 0.01) for name in MAIN_METRICS}
    return Run(spec, curve, intervals, {}, {"source": source}, ["user: <script>alert(1)</script>"], {})
