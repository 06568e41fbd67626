"""Fits the interval's constants in host/protocol/tuning.def, and tests it on other subjects."""

import numpy as np
from scipy import ndimage, optimize, stats

from runs import Array, Result, Runs, metric, table

ARRAYS = ("recon", "reference", "std", "interval")
ACCELS, LEVEL = (4, 6, 8), 0.9
LESION_RADII, LESION_CONTRASTS = (1, 2, 3), (0.15, 0.4)


def head(result: Result) -> Array:
    inside: Array = result["reference"] > 0.08 * result["reference"].max()
    return inside


def errors(result: Result) -> Array:
    found: Array = abs(result["recon"] - result["reference"])[head(result)]
    return found


def terms(result: Result) -> Array:
    """[H, W, 3]: what a squared half-width is a weighted sum of."""
    accel = result["input"]["width"] / result["line_count"]
    blurred = [
        accel * ndimage.gaussian_filter(result["std"] ** 2, n, mode="nearest") for n in (1.5, 5)
    ]
    calibration = result["calibration"]
    missed = result["trust"]["residual"] * max(calibration["noise"], 0.003 * calibration["scale"])
    return np.stack([*blurred, np.full_like(blurred[0], missed**2)], -1)


def fit(runs: Runs, slices: list[Array], scans: list[Array]) -> str:
    """The weights with the least quantile loss, and the error that their half-widths imply."""
    jobs = [
        (x, ["run", "--accel", accel, "--seed", i, "--noise", (0.01, 0.005, 0.01, 0.025)[i % 4]])
        for i, x in enumerate(slices)
        for accel in ACCELS
    ]
    jobs += [(k, ["run", "--accel", accel]) for k in scans for accel in (3, 4, 6)]
    done = runs.many(jobs, ARRAYS)
    parts = np.concatenate([terms(r)[head(r)] / r["calibration"]["scale"] ** 2 for r in done])
    missed = np.concatenate([errors(r) / r["calibration"]["scale"] for r in done])

    def loss(logs: Array) -> float:
        excess = missed - np.sqrt(parts @ np.exp(logs))
        return float(1e3 * np.mean(excess * (LEVEL - (excess < 0))))

    weights = np.exp(optimize.minimize(loss, np.zeros(3), method="Nelder-Mead").x)
    implied = [np.sqrt(np.sum(terms(r) @ weights) / np.sum(r["recon"] ** 2)) for r in done]
    ratio = np.median(metric(done, "nrmse") / implied)
    return f"interval weights {np.round(weights, 4).tolist()}, error_per_half_width {ratio:.3f}\n"


def summary(name: str, results: list[Result]) -> list[str]:
    """Each slice is taken in units of its own peak."""
    missed = np.concatenate([errors(r) / r["reference"].max() for r in results])
    widths = np.concatenate([r["interval"][head(r)] / r["reference"].max() for r in results])
    covered = np.mean(missed <= widths)
    true, predicted = metric(results, "nrmse"), [r["trust"]["predicted_nrmse"] for r in results]
    return [
        name,
        f"{covered:.1%}",
        f"{widths.mean() / np.quantile(missed, covered):.2f}",
        f"{np.mean(predicted):.3f}",
        f"{true.mean():.3f}",
        f"{stats.spearmanr(predicted, true)[0]:.2f}" if len(results) > len(ACCELS) else "",
    ]


def coverage(runs: Runs, slices: list[Array], scans: dict[str, Array]) -> str:
    found = [
        runs.many(
            ((x, ["run", "--accel", accel, "--seed", i]) for i, x in enumerate(slices)), ARRAYS
        )
        for accel in ACCELS
    ]
    rows = [summary(f"Simulated, R = {a}", done) for a, done in zip(ACCELS, found, strict=True)]
    rows.append(summary("Simulated, all", [r for done in found for r in done]))
    for name, k in scans.items():
        done = runs.many(((k, ["run", "--accel", accel]) for accel in (4, 6)), ARRAYS)
        rows.append(summary(f"Measured `{name}`, R = 4 and 6", done))
    columns = [
        "Coverage",
        "Width over a constant one's",
        "Predicted NRMSE",
        "True",
        "Rank correlation",
    ]
    return table(
        f"The 90% interval inside the head, on {len(slices)} slices.", ["Data", *columns], rows
    )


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
