"""Table 4: Cartesian MRI at R = 6."""

import numpy as np

from runs import Array, Result, Runs, metric, table, with_error

from . import figures

# Its options, its mask seeds, and the paper's NRMSE, SSIM and PSNR.
METHODS = {
    "`equispaced`": ("--policy equispaced", 1, (0.1187, 0.9055, 33.18)),
    "`random`": ("--policy random", 3, (0.1124, 0.9107, 33.74)),
    "`equispaced`, then `logdet`": ("--prefix-policy equispaced", 1, (0.0948, 0.9269, 35.14)),
    "`gaussian`": ("--policy gaussian", 3, (0.0781, 0.9426, 36.93)),
    "`poisson`": ("--policy poisson", 3, (0.0662, 0.9528, 38.24)),
    "`poisson`, then `logdet`": ("--prefix-policy poisson", 1, (0.0620, 0.9574, 38.80)),
    "`poisson`, then `local`": ("--prefix-policy poisson --policy local", 1, (np.nan,) * 3),
}
COILS, NOISE = 8, 0.01
LEAST_ACS = 12  # for ESPIRiT
METRICS = {"nrmse": 4, "ssim": 4, "psnr": 2}


def draws(runs: Runs, count: int, size: tuple[int, int], options: list[object]) -> list[Array]:
    words = ["sample", "--samples", 1, "--height", size[0], "--width", size[1], *options]
    samples = [runs.one(None, [*words, "--seed", 100 + i], ["samples"]) for i in range(count)]
    return [sample["samples"][0].view(np.complex64)[..., 0] for sample in samples]


def with_true_maps(runs: Runs, images: list[Array]) -> tuple[list[Array], list[object]]:
    """K-space and its options, for images so narrow that the paper's share of ACS gives no maps."""
    height, width = images[0].shape
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    maps = 1 / (x + 1j * y - 1.5 * np.exp(2j * np.pi * np.arange(COILS) / COILS)[:, None, None])
    maps /= np.linalg.norm(maps, axis=0)
    np.save(path := runs.folder / f"maps-{height}x{width}.npy", maps.astype("c8"))
    rng, axes, scans = np.random.default_rng(0), (1, 2), []
    for image in images:
        noise = rng.standard_normal((*maps.shape, 2)) @ [1, 1j]
        coils = maps * image + NOISE * np.percentile(abs(image), 99) * noise
        k = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(coils, axes), norm="ortho"), axes)
        scans.append(k.astype("c8"))
    return scans, ["--maps", path, "--acs", width // 16, "--origin", "simulated"]


def later_lines(result: Result) -> list[float]:
    """Of those after the paper's prefix: their distance from the centre, over half the width, and
    the shares of them that touch another line, and that mirror one."""
    lines, half = result["lines"], result["candidates"] // 2
    later = lines[round(len(lines) * 37 / 53) :]
    facts = [
        [abs(j / half - 1), j - 1 in lines or j + 1 in lines, 2 * half - j in lines] for j in later
    ]
    return [*np.mean(facts, 0)]


def compare(
    runs: Runs, label: str, images: list[Array], options: list[object], name: str, masks: int
) -> str:
    height, width = images[0].shape
    narrow = 2 * (width // 6) < 3 * LEAST_ACS
    scans, reading = with_true_maps(runs, images) if narrow else (images, ["--kind", "image"])
    words = ["run", *reading, "--preset", "paper", *options]
    cells = [
        (i, method, 3 * i + seed)
        for i in range(len(images))
        for method, (_, seeds, _) in METHODS.items()
        for seed in range(min(seeds, masks))
    ]
    done = runs.many(
        (scans[i], [*words, *METHODS[method][0].split(), "--seed", seed])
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
            rows[-1] += [with_error(ours[key], digits), f"{theirs:.{digits}f}" * (theirs > 0)]
        gain = ours["psnr"] - scores["`poisson`"]["psnr"]
        rows[-1] += (
            ["", ""]
            if method == "`poisson`"
            else [with_error(gain, 2, "+"), f"{np.mean(gain > 0):.2f}"]
        )
        rows[-1] += [f"{x:.2f}" for x in np.mean([later_lines(r) for r in found[method]], 0)]
    figures.choices(
        runs.folder, name, [abs(x) for x in images[:6]], found["`poisson`, then `logdet`"]
    )
    settings = done[0]["settings"]
    title = (
        f"Table 4 on {len(images)} {label}: {height} x {width}, with {COILS} simulated "
        f"coils, {settings['budget']} lines and {settings['acs']} ACS."
    )
    head = ["Policy", "NRMSE", "Paper", "SSIM", "Paper", "PSNR", "Paper", "Over `poisson`", "Wins"]
    return table(title, [*head, "Later lines: distance", "Touching", "Mirrored"], rows)
