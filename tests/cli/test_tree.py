import re

from program import ROOT

# From the bottom. Folders on one level do not use each other.
LEVELS = [
    ["core"],
    ["kernels"],
    ["backend"],
    ["io"],
    ["prior", "operator"],
    ["sampler"],
    ["design"],
    ["study"],
    ["report"],
    ["sweep"],
]


def test_a_folder_includes_only_those_below_it():
    allowed = {name: {name}.union(*LEVELS[:i]) for i, level in enumerate(LEVELS) for name in level}
    allowed["cli"] = {"cli"}
    for folder in (*(ROOT / "host").iterdir(), ROOT / "kernels"):
        for path in folder.rglob("*.*"):
            used = set(re.findall(r'#include "([^/"]+)/', path.read_text()))
            assert used <= allowed[folder.name], path


def test_the_manuals_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("weights/*/*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), (page, name)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles
            ], (page, anchor)
