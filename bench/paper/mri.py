"""Table 4: Cartesian MRI at R = 6."""

import numpy as np

from runs import Array, Runs, metric, table, with_error

from . import figures

# Its options, its mask seeds, and the paper's NRMSE, SSIM and PSNR.
METHODS = {
    "`equispaced`": ("--policy equispaced", 1, (0.1187, 0.9055, 33.18)),
    "`random`": ("--policy random", 3, (0.1124, 0.9107, 33.74)),
    "`equispaced`, then `logdet`": ("--prefix-policy equispaced", 1, (0.0948, 0.9269, 35.14)),
    "`gaussian`": ("--policy gaussian", 3, (0.0781, 0.9426, 36.93)),
    "`poisson`": ("--policy poisson", 3, (0.0662, 0.9528, 38.24)),
    "`poisson`, then `logdet`": ("--prefix-policy poisson", 1, (0.0620, 0.9574, 38.80)),
}
METRICS = {"nrmse": 4, "ssim": 4, "psnr": 2}


def draws(runs: Runs, count: int, size: tuple[int, int], options: list[object]) -> list[Array]:
    words = ["sample", "--samples", 1, "--height", size[0], "--width", size[1], *options]
    samples = [runs.one(None, [*words, "--seed", 100 + i], ["samples"]) for i in range(count)]
    return [sample["samples"][0].view(np.complex64)[..., 0] for sample in samples]


def compare(runs: Runs, label: str, images: list[Array], options: list[object], name: str) -> str:
    words = ["run", "--kind", "image", "--preset", "paper", *options]
    cells = [
        (i, method, 3 * i + seed)
        for i in range(len(images))
        for method, (_, seeds, _) in METHODS.items()
        for seed in range(seeds)
    ]
    done = runs.many(
        (images[i], [*words, *METHODS[method][0].split(), "--seed", seed])
        for i, method, seed in cells
    )
    found = {
        method: [r for r, cell in zip(done, cells, strict=True) if cell[1] == method]
        for method in METHODS
    }
    scores = {
        method: {key: metric(results, key).reshape(len(images), -1).mean(1) for key in METRICS}
        for method, results in found.items()
    }
    rows = []
    for method, ours in scores.items():
        rows.append([method])
        for (key, digits), theirs in zip(METRICS.items(), METHODS[method][2], strict=True):
            rows[-1] += [with_error(ours[key], digits), f"{theirs:.{digits}f}"]
        gain = ours["psnr"] - scores["`poisson`"]["psnr"]
        rows[-1] += (
            ["", ""]
            if method == "`poisson`"
            else [with_error(gain, 2, "+"), f"{np.mean(gain > 0):.2f}"]
        )
    figures.choices(
        runs.folder, name, [abs(x) for x in images[:6]], found["`poisson`, then `logdet`"]
    )
    settings, (height, width) = done[0]["settings"], images[0].shape
    title = (
        f"Table 4 on {len(images)} {label}: {height} x {width}, with {settings['coils']} simulated "
        f"coils, {settings['budget']} lines and {settings['acs']} ACS."
    )
    head = ["Policy", "NRMSE", "Paper", "SSIM", "Paper", "PSNR", "Paper", "Over `poisson`", "Wins"]
    return table(title, head, rows)
