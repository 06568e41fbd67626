"""Tables 1, 2, 3 and 5: rows and CT angles of MNIST digits."""

from pathlib import Path

import numpy as np
from scipy import stats

from runs import Array, Result, Runs, metric, table, with_error

from . import figures

SCORES = {
    "alpha": ("-0.480", "-0.471"),
    "mean_singular_value": ("-0.605", "-0.551"),
    "logdet": ("-0.584", "-0.558"),
    "observed_energy": ("-0.566", "-0.544"),
}
ROWS = {
    "`logdet`": (0.1501, 23.33),
    "`logdet-knn`": (0.1718, 22.28),
    "`guided`": (0.1827, 21.63),
    "`uniform-offset`": (0.2029, 20.70),
    "`uniform`": (0.2496, 19.09),
    "Best `random`": (0.2169, 20.17),
}
# Angles a stage, and hundreds of digits: the five errors, then the win rate against guided.
CT = {
    (6, 1): (0.3360, 0.3393, 0.3482, 0.3508, 0.3729, 0.56),
    (7, 1): (0.3145, 0.3212, 0.3231, 0.3259, 0.3486, 0.54),
    (8, 1): (0.2979, 0.3061, 0.3105, 0.3111, 0.3246, 0.57),
    (7, 2): (0.3117, 0.3262, 0.3176, 0.3212, 0.3439, 0.65),
}


def errors(results: list[Result]) -> Array:
    return metric(results, "relative_error")


class Digits:
    def __init__(self, runs: Runs, count: int, options: list[object]) -> None:
        self.runs, self.count, self.options = runs, count, options
        self.images = np.load(Path(__file__).parents[1] / "data/digits.npy") / np.float32(255)
        self.draws = 5 if count == 100 else 1

    def fixed(self, operator: str, budget: int, policy: str, seed: int = 0) -> str:
        words = [
            "score",
            "--operator",
            operator,
            "--budget",
            budget,
            "--policy",
            policy,
            "--seed",
            seed,
        ]
        return self.runs.mask(self.runs.one(self.images[0], words)["lines"])

    def solve(
        self, operator: str, count: int, *options: object, preset: str = "paper"
    ) -> list[Result]:
        words = ["run", "--operator", operator, "--preset", preset, *self.options, *options]
        return self.runs.many(
            ((self.images[i], [*words, "--seed", i]) for i in range(count)), ["recon"]
        )

    def geometry(self) -> str:
        count = min(12, self.count)
        policies = [
            self.fixed("rows", 7, name)
            for name in ("uniform", "uniform-offset", "guided", "center-out")
        ]
        policies += [self.fixed("rows", 7, "random", seed) for seed in range(2 * self.draws - 1)]
        error = np.array(
            [errors(self.solve("rows", count, "--policy", policy)) for policy in policies]
        )
        scored = [
            self.runs.many(
                (image, ["score", "--operator", "rows", "--policy", policy])
                for image in self.images[:count]
            )
            for policy in policies
        ]
        resamples = np.random.default_rng(0).integers(count, size=(200, count))
        rows = []
        for name, published in SCORES.items():
            score = np.array([[r["geometry"][name] for r in results] for results in scored])
            if name == "logdet":
                figures.scatter(self.runs.folder, score, error, 2)
            rows.append([f"`{name}`"])
            for test, theirs in zip((stats.pearsonr, stats.spearmanr), published, strict=True):
                ours, *others = (
                    test(score[:, kept].ravel(), error[:, kept].ravel())[0]
                    for kept in (np.arange(count), *resamples)
                )
                rows[-1] += [f"{ours:.3f} ± {np.std(others):.3f}", theirs]
        figures.confusions(
            self.runs.folder, self.images, self.solve("rows", self.count, "--policy", policies[0])
        )
        cases = f"{len(policies)} masks of 7 rows and {count} digits"
        title = f"Table 1: correlation with the error, over {cases}."
        return table(title, ["Score", "Pearson", "Paper", "Spearman", "Paper"], rows)

    def rows(self) -> str:
        n, prefix = self.count, ["--budget", 11, "--prefix-policy", self.fixed("rows", 7, "guided")]
        found = [
            self.solve("rows", n, *prefix, "--policy", policy)
            for policy in ("logdet", "logdet-knn")
        ]
        found += [
            self.solve("rows", n, "--policy", self.fixed("rows", 11, name))
            for name in ("guided", "uniform-offset", "uniform")
        ]
        draws = [
            self.solve("rows", n, "--policy", self.fixed("rows", 11, "random", seed))
            for seed in range(self.draws)
        ]
        found.append(min(draws, key=lambda results: errors(results).mean()))
        found.append(self.solve("rows", n, "--budget", 11, preset="fast"))
        figures.choices(self.runs.folder, "rows", list(self.images[:6]), found[0])
        published = {name: (f"{a:.4f}", f"{b:.2f}") for name, (a, b) in ROWS.items()} | {
            "Our default run": ("", "")
        }
        rows = [
            [
                name,
                with_error(errors(r), 4),
                error,
                with_error(metric(r, "psnr"), 2),
                psnr,
                "" if r is found[0] else f"{np.mean(errors(found[0]) < errors(r)):.2f}",
            ]
            for (name, (error, psnr)), r in zip(published.items(), found, strict=True)
        ]
        title = f"Table 2: 11 rows of {n} digits. The best `random` is of {self.draws} masks."
        return table(title, ["Policy", "Error", "Paper", "PSNR", "Paper", "`logdet` wins"], rows)

    def angles(self) -> str:
        rows, draws = [], min(3, self.draws)
        for (half, hundreds), published in CT.items():
            n, budget = hundreds * self.count, 2 * half
            adaptive = self.solve(
                "ct", n, "--budget", budget, "--prefix-policy", self.fixed("ct", half, "guided")
            )
            masks = [
                self.fixed("ct", budget, name) for name in ("guided", "uniform", "uniform-offset")
            ]
            masks += [self.fixed("ct", budget, "random", seed) for seed in range(draws)]
            fixed = [errors(self.solve("ct", n, "--policy", mask)) for mask in masks]
            columns = [errors(adaptive), *fixed[:3], np.mean(fixed[3:], 0)]
            wins = f"{np.mean(columns[0] < columns[1]):.2f}"
            rows.append(
                [f"{half} + {half}, {n} digits", *(with_error(c, 4) for c in columns), wins]
            )
            rows.append(["Paper", *(f"{x:.4f}" for x in published[:5]), f"{published[5]:.2f}"])
            if half == 6:
                figures.choices(self.runs.folder, "ct", list(self.images[:6]), adaptive)
        ours, even = (
            errors(self.solve("ct", self.count, "--budget", 12, "--policy", policy, preset="fast"))
            for policy in ("local", "uniform-offset")
        )
        title = f"Tables 3 and 5: the error from CT angles. `random` is the mean of {draws} masks."
        head = [
            "Angles",
            "`logdet`",
            "`guided`",
            "`uniform`",
            "`uniform-offset`",
            "`random`",
            "Wins over `guided`",
        ]
        return table(title, head, rows) + (
            f"\nFrom 12 angles our default run has an error of {with_error(ours, 4)}. Its solver "
            "with "
            f"`uniform-offset` has {with_error(even, 4)}, and wins on {np.mean(even < ours):.0%} "
            "of the digits.\n"
        )
