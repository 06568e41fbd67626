"""The counts of `make gpu-cost` are those of the real work, and its gate bites."""

import json
import math
import os
from pathlib import Path

import pytest
from cost import count

from volumes import Sizes

BUILD = Path(__file__).parents[2] / os.environ.get("SIGHTLINE_BUILD", "build")


def counts_by_stage(arithmetic):
    few_steps = ["accel", 2, "steps", 3, "cloud-steps", 2]
    ledger = count.sweep(BUILD, arithmetic, Sizes(2, 32, 32, -3), 1, *few_steps)
    return {name: count.counts_of(s) for name, s in count.weighted([ledger], 1)["stages"].items()}


def test_skipping_the_arithmetic_changes_no_count():
    skipped = counts_by_stage("skip")
    assert skipped["selection"]["launches"] > 0 and skipped == counts_by_stage("compute")


@pytest.mark.parametrize("key", count.COUNTS)
def test_a_count_past_its_record_fails_and_seconds_do_not(key):
    record = json.loads(count.RECORD.read_text())
    for change, passes in [(0, True), (-1, True), (1, False), (math.nan, False)]:
        cost = {**record["round"], key: record["round"][key] + change, "host_seconds": 1e9}
        assert (count.overruns({"round": cost}, record) == []) == passes
