"""The paper's figures, as PNG files."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from runs import Array, Result, metric

FIRST, ADDED = "deepskyblue", "darkorange"


def scatter(folder: Path, logdet: Array, error: Array, guided: int) -> None:
    """Both arrays are [masks, digits]."""
    figure = Figure((5, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.scatter(logdet, error, 8, "silver", label="one mask and digit")
    axes.scatter(logdet.mean(1), error.mean(1), 24, "black", label="a mask's mean")
    axes.scatter(logdet[guided].mean(), error[guided].mean(), 60, ADDED, label="guided")
    axes.set(xlabel="log det", ylabel="relative error")
    axes.legend()
    figure.savefig(folder / "logdet-error.png")


def confusions(folder: Path, images: Array, results: list[Result]) -> None:
    """The digits that the mask served worst: the truth, what was measured, and the result."""
    worst = np.argsort(-metric(results, "relative_error"))[:8]
    figure = Figure((len(worst) + 0.3, 3), layout="constrained")
    grid = figure.subplots(3, len(worst), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for column, i in zip(grid.T, worst, strict=True):
        seen = np.where(np.isin(np.arange(28), results[i]["lines"])[:, None], images[i], 0.35)
        for axes, picture in zip(column, (images[i], seen, results[i]["recon"]), strict=True):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
    for axes, label in zip(grid[:, 0], ("truth", "measured", "result"), strict=True):
        axes.set_ylabel(label)
    figure.savefig(folder / "confusions.png")


def choices(folder: Path, name: str, images: list[Array], results: list[Result]) -> None:
    """The prefix and the added lines, over each image."""
    pairs = list(zip(images, results, strict=False))
    figure = Figure((1.4 * len(pairs), 1.5), layout="constrained")
    row = figure.subplots(1, len(pairs), squeeze=False, subplot_kw={"xticks": [], "yticks": []})[0]
    for axes, (image, result) in zip(row, pairs, strict=True):
        settings, (height, width) = result["settings"], image.shape
        axes.imshow(image, cmap="gray")
        for i, line in enumerate(result["lines"]):
            colour = FIRST if i < settings["prefix"] else ADDED
            if settings["operator"] == "rows":
                axes.axhline(line, color=colour, linewidth=2, alpha=0.7)
            elif settings["operator"] == "mri":
                axes.axvline(line, 0, 0.25, color=colour, linewidth=0.7)
            else:
                angle, x, y = (
                    np.radians(settings["angles"][line]),
                    (width - 1) / 2,
                    (height - 1) / 2,
                )
                axes.axline(
                    (x, y), (x + np.sin(angle), y + np.cos(angle)), color=colour, linewidth=0.8
                )
    figure.savefig(folder / f"choices-{name}.png")
