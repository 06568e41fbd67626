"""Every rule under one solver and budget, and BART."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, stats

import bart
from runs import Array, Result, Runs, metric, table

RULES = ("local", "logdet", "variance", "entropy", "center-out", "poisson")
BART_WEIGHTS = (0.001, 0.003, 0.01, 0.03)
Options = list[object]
SIMULATED: Options = ["--accel", 6, "--acs", 12, "--samples", 1]


def head_psnr(image: Array, reference: Array) -> float:
    error = (image - reference)[reference > 0.08 * reference.max()]
    return float(10 * np.log10(reference.max() ** 2 / np.mean(error**2)))


def each(runs: Runs, inputs: Sequence[Array], options: Options) -> list[Result]:
    """Input i has the seed i."""
    return runs.many((x, ["run", *options, "--seed", i]) for i, x in enumerate(inputs))


def paired(gains: Array) -> str:
    """The mean, its 95% t interval, and the wins."""
    half = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    mean, wins = gains.mean(), f"{np.sum(gains > 0)} of {len(gains)}"
    return f"{mean:+.2f} ({mean - half:+.2f} to {mean + half:+.2f}), {wins}"


def tuned_poisson(runs: Runs, slices: list[Array], accel: int) -> Options:
    """The best of a grid, searched one option at a time with one final sample."""
    grid = {"--mask-gap": (2, 3, 4), "--mask-scale": (0.15, 0.25, 0.35), "--acs": (10, 12, 16, 20)}
    best: dict[str, float] = {"--mask-gap": 2, "--mask-scale": 0.25, "--acs": 12}

    def words(settings: dict[str, float]) -> Options:
        return ["--policy", "poisson", *(word for pair in settings.items() for word in pair)]

    def score(settings: dict[str, float]) -> float:
        options = [*words(settings), "--accel", accel, "--samples", 1]
        return float(metric(each(runs, slices, options), "psnr_head").mean())

    for name, values in grid.items():
        best = max(({**best, name: value} for value in values), key=score)
    return words(best)


def named(options: Options) -> str:
    return f"`{' '.join(map(str, options[1:]))}`"


def measured(runs: Runs, scan: Array, tuning: list[Array]) -> str:
    reference = bart.root_sum_of_squares(scan)

    def with_bart(result: Result) -> float:
        lines, acs = result["lines"], result["settings"]["acs"]
        images = (bart.reconstruct(scan, lines, acs, weight)[0] for weight in BART_WEIGHTS)
        return max(head_psnr(image, reference) for image in images)

    def spread(values: Array) -> str:
        return f"{values.mean():.2f} ({values.min():.2f} to {values.max():.2f})"

    names, columns, notes = [*RULES, "tuned"], [], []
    for accel in (4, 6):
        policies: list[Options] = [["--policy", rule] for rule in RULES]
        policies.append(tuned_poisson(runs, tuning, accel))
        notes.append(f"At R = {accel} the tuned mask is {named(policies[-1])}.")
        found = [each(runs, [scan] * 3, [*options, "--accel", accel]) for options in policies]
        columns.append([spread(metric(results, "psnr_head")) for results in found])
        columns.append(
            [
                f"{np.mean([with_bart(r) for r in results]):.2f}"
                if name in ("local", "poisson", "tuned")
                else ""
                for name, results in zip(names, found, strict=True)
            ]
        )
    title = " ".join(["Measured k-space: PSNR over the head, seeds 0 to 2.", *notes])
    return table(
        title, ["Policy", "R = 4", "BART", "R = 6", "BART"], zip(names, *columns, strict=True)
    )


def simulated(runs: Runs, slices: list[Array], tuning: list[Array]) -> str:
    found = {f"`{rule}`": each(runs, slices, [*SIMULATED, "--policy", rule]) for rule in RULES}
    tuned = tuned_poisson(runs, tuning, 6)
    found[f"tuned: {named(tuned)}"] = each(runs, slices, [*SIMULATED, *tuned])
    found["tuned, with 12 ACS"] = each(runs, slices, [*SIMULATED, *tuned, "--acs", 12])
    found["`local`, with the tuned ACS"] = each(runs, slices, [*SIMULATED, *tuned[-2:]])
    # Half the list away is the other subject, or another contrast.
    others = np.roll([r["lines"] for r in found["`local`"]], len(slices) // 2, 0).tolist()
    found["`local`'s mask of another slice"] = runs.many(
        (x, ["run", *SIMULATED, "--policy", runs.mask(lines), "--seed", i])
        for i, (x, lines) in enumerate(zip(slices, others, strict=True))
    )
    ours = metric(found["`local`"], "psnr")
    rows = [
        [
            name,
            f"{metric(results, 'psnr').mean():.2f}",
            f"{metric(results, 'ssim').mean():.3f}",
            "" if name == "`local`" else paired(ours - metric(results, "psnr")),
        ]
        for name, results in found.items()
    ]
    title = f"Simulated from {len(slices)} slices: R = 6, 12 ACS, one final sample."
    return table(title, ["Policy", "PSNR", "SSIM", "`local` over it"], rows)


def every_slice(runs: Runs, slices: list[Array], tuning: list[Array]) -> str:
    """The closest rivals of `simulated`, on more slices than all of them could afford."""
    tuned = tuned_poisson(runs, tuning, 6)

    def psnr(options: Options) -> Array:
        return metric(each(runs, slices, [*SIMULATED, *options]), "psnr")

    local: Options = ["--policy", "local"]
    pairs: list[tuple[Options, Options]] = [
        (local, ["--policy", "poisson"]),
        (local, [*tuned[:-1], 12]),
        ([*local, *tuned[-2:]], tuned),
        (local, tuned),
    ]
    rows = [[named(a), named(b), paired(psnr(a) - psnr(b))] for a, b in pairs]
    return table(f"The same on all {len(slices)} slices.", ["Ours", "Rival", "Gain"], rows)


def harder(runs: Runs, slices: list[Array]) -> str:
    square = [np.maximum(ndimage.zoom(x, np.divide(256, x.shape)), 0) for x in slices]
    cases: dict[str, tuple[list[Array], Options]] = {
        "240 x 200": (slices, []),
        "256 x 256": (square, []),
        "240 x 200, noise 0.03": (slices, ["--noise", 0.03]),
    }
    rows = []
    for name, (images, options) in cases.items():
        ours, theirs = (
            metric(each(runs, images, [*options, "--policy", rule]), "psnr_head")
            for rule in ("local", "poisson")
        )
        rows.append([name, f"{ours.mean():.2f}", f"{theirs.mean():.2f}", paired(ours - theirs)])
    title = f"Simulated from {len(slices)} slices, all defaults: PSNR over the head."
    return table(title, ["Slices", "`local`", "`poisson`", "Gain"], rows)


def maps(runs: Runs, scans: dict[str, Array]) -> str:
    words: Options = ["run", "--accel", 4, "--acs", 16, "--policy", "poisson", "--whiten", "off"]
    rows = []
    for name, scan in scans.items():
        if scan.ndim == 3:
            np.save(path := runs.folder / f"{name}-maps.npy", bart.coil_maps(scan, 16))
            ways: list[Options] = [["--refit-maps", "off"], ["--maps", path], []]
            found = runs.many((scan, [*words, *way]) for way in ways)
            misfits = (f"{r['calibration']['maps_misfit']:.2%}" for r in found[:2])
            rows.append([f"`{name}`", *misfits, *(f"{p:.2f}" for p in metric(found, "psnr_head"))])
    title = "Our ESPIRiT maps and BART's uncropped ones, from 16 lines, in our solver at R = 4."
    return table(title, ["Scan", "Unexplained", "BART's", "PSNR", "BART's", "Refitted"], rows)
