"""Fits the interval's weights in host/protocol/tuning.def, and tests them on scans left out."""

import numpy as np
from scipy import ndimage, optimize, stats

from runs import Array, Result, Runs, metric, table

from .rivals import ARRAYS, Scans, each, seeded

ACCELS, LEVEL = (4, 6, 8), 0.9
BLURS, ACCEL_POWER, KEPT_NOISE = (1.5, 5), 0.2, 0.3  # the last is the shipped solver's
MOST_WEIGHTS = (
    50,
    50,
    50,
    3,
    50,
    50,
)  # the head holds little air, where darkening is all the error
LESION_RADII, LESION_CONTRASTS = (1, 2, 3), (0.15, 0.4)


def head(result: Result) -> Array:
    inside: Array = result["reference"] > 0.08 * result["reference"].max()
    return inside


def terms(result: Result) -> Array:
    """[H, W, 6]: those of sl_error_terms, in the input's units."""
    accel = result["input"]["width"] / result["line_count"]
    variance = (result["std"].astype(float) * accel**ACCEL_POWER / KEPT_NOISE) ** 2
    near, far = (ndimage.gaussian_filter(variance, n, mode="nearest") for n in BLURS)
    floor, c = result.get("noise_floor", 0), result["calibration"]
    darkening = (np.hypot(result["recon"], floor) - result["recon"]) ** 2
    missed = result["trust"]["residual"] * max(c["noise"], 0.003 * c["scale"])
    parts = near, far, far.mean(), darkening, floor**2 / (2 * c["coils"]), missed**2
    return np.stack(np.broadcast_arrays(*parts), -1)


class Case:
    """A run's terms and errors, in units of its root mean square error."""

    def __init__(self, result: Result) -> None:
        error = abs(result["recon"] - result["reference"]).astype(float)
        unit, parts = np.sqrt(np.mean(error**2)), terms(result)
        self.terms, self.errors = parts[head(result)] / unit**2, error[head(result)] / unit
        energies = [np.mean(result[name].astype(float) ** 2) for name in ("reference", "recon")]
        self.means = parts.mean((0, 1)) / unit**2 * energies[0] / energies[1]

    def coverage(self, weights: Array) -> float:
        return float(np.mean(self.errors**2 <= self.terms @ weights))

    def ratio(self, weights: Array) -> float:
        """Of the predicted NRMSE to the true one."""
        return float(np.sqrt(self.means @ weights))


def fitted(cases: list[Case]) -> tuple[Array, Array]:
    """The interval's weights, of least quantile loss; and the error's, of least relative error."""
    some = [np.linspace(0, len(c.errors) - 1, 2000).astype(int) for c in cases]
    parts = np.concatenate([c.terms[i] for c, i in zip(cases, some, strict=True)])
    errors = np.concatenate([c.errors[i] for c, i in zip(cases, some, strict=True)])

    def loss(weights: Array) -> tuple[float, Array]:
        widths = np.sqrt(parts @ weights)
        slopes = LEVEL - (errors < widths)
        return 1e3 * np.mean((errors - widths) * slopes), -500 * slopes / widths @ parts / len(
            parts
        )

    start, bounds = np.ones(len(MOST_WEIGHTS)), [(1e-3, most) for most in MOST_WEIGHTS]
    means = np.array([c.means for c in cases])
    return (
        optimize.minimize(loss, start, jac=True, bounds=bounds).x,
        optimize.minimize(lambda w: np.sum(np.log(means @ w) ** 2), start, bounds=bounds).x,
    )


def tuning_cases(runs: Runs, slices: list[Array], scans: Scans) -> list[Case]:
    jobs = [
        (x, ["run", "--accel", ACCELS[i % 3], "--seed", i, "--noise", (0.01, 0.005, 0.025)[i // 3]])
        for i, x in enumerate(slices)
    ]
    jobs += [(k, ["run", "--accel", accel]) for k in scans.values() for accel in (3, 4, 6)]
    return [Case(r) for r in runs.many(jobs, ARRAYS)]


def coverage(runs: Runs, scans: Scans, tuning: list[Case], slices: list[Array]) -> str:
    """Each measured scan is tested with weights fitted on the others and on the tuning cases."""
    found = [seeded(runs, scans, ["--accel", accel]) for accel in ACCELS]
    cases = [[[Case(r) for r in at[i]] for at in found] for i in range(len(scans))]

    def without(left_out: int | None) -> tuple[Array, Array]:
        kept = (c for i, own in enumerate(cases) if i != left_out for at in own for c in at)
        return fitted([*tuning, *kept])

    def cell(some: list[Case], weights: tuple[Array, Array]) -> str:
        covered = np.mean([c.coverage(weights[0]) for c in some])
        return f"{covered:.1%}, {np.mean([c.ratio(weights[1]) for c in some]):.2f}"

    rows = [
        [f"`{name}`", *(cell(at, weights) for at in cases[i])]
        for i, name in enumerate(scans)
        for weights in [without(i)]
    ]
    weights, simulated = without(None), each(runs, slices, ["--accel", 6])
    rows.append([f"{len(slices)} simulated", "", cell([*map(Case, simulated)], weights), ""])
    measured = [r for at in found for own in at for r in own]
    true = metric(measured, "nrmse")
    ranks = stats.spearmanr(true, true * [Case(r).ratio(weights[1]) for r in measured])[0]
    title = (
        "Coverage of the head, and the predicted NRMSE over the true one. On all: interval_weights "
        f"{weights[0].round(3).tolist()}, error_weights {weights[1].round(3).tolist()}, and a rank "
        f"correlation of {ranks:.2f}."
    )
    return table(title, ["Left out", *(f"R = {accel}" for accel in ACCELS)], rows)


def plant(image: Array, rng: np.random.Generator) -> tuple[Array, list[tuple[int, float, Array]]]:
    """Two bright discs of each kind, deep in the head and apart; and each one's mask."""
    white, planted, discs = np.percentile(image, 99), image.copy(), []
    inside = ndimage.binary_fill_holes(ndimage.gaussian_filter(image, 2) > 0.1 * white)
    free = ndimage.distance_transform_edt(inside) > 15
    y, x = np.indices(image.shape)
    for radius, contrast in [(r, c) for r in LESION_RADII for c in LESION_CONTRASTS] * 2:
        if not free.any():
            break
        row, column = rng.choice(np.argwhere(free))
        distance = np.hypot(y - row, x - column)
        planted[distance <= radius] += contrast * white
        free &= distance > 16
        discs.append((radius, contrast, distance <= radius))
    return planted, discs


def lesions(runs: Runs, slices: list[Array]) -> str:
    """A lesion is kept if the image holds half of its contrast. A lost one is flagged if the
    interval there reaches the true mean, so that the map does not rule it out."""
    rng = np.random.default_rng(0)
    cases = [plant(x, rng) for x in slices]
    done = runs.many(((x, ["run", "--seed", i]) for i, (x, _) in enumerate(cases)), ARRAYS)
    counts = {(r, c): np.zeros(3, int) for r in LESION_RADII for c in LESION_CONTRASTS}
    for image, (_, discs), r in zip(slices, cases, done, strict=True):
        for radius, contrast, disc in discs:
            missing = (r["reference"] - r["recon"])[disc].mean()
            kept = missing < 0.5 * contrast * np.percentile(image, 99)
            counts[radius, contrast] += [
                1,
                kept,
                not kept and missing <= r["interval"][disc].mean(),
            ]
    rows = [
        [
            f"{2 * radius + 1}",
            f"{contrast:.0%}",
            f"{kept} of {total}",
            f"{flagged} of {total - kept}",
        ]
        for (radius, contrast), (total, kept, flagged) in counts.items()
    ]
    title = f"Lesions planted in {len(slices)} slices, under the default run."
    return table(title, ["Pixels across", "Contrast", "Kept", "Lost, and flagged"], rows)
