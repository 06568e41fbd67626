"""Times several programs on one job, in turn, each in a process of its own."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
SETTLE = 0.3  # seconds: the last program's threads spin for a while before they sleep


@dataclass
class Runner:
    """A worker or a peer. See bench/worker.c for what passes between us."""

    name: str
    words: list[str | Path]
    seconds: list[float] = field(default_factory=list)
    facts: dict[str, float] = field(default_factory=dict)

    def start(self, folder: Path) -> None:
        paths = [HERE, HERE.parent / "tools", *filter(None, [os.environ.get("PYTHONPATH")])]
        self.folder = folder
        self.process = subprocess.Popen(
            [*self.words, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))},
        )
        self.listen()
        self.facts["ready_bytes"] = self.memory("VmRSS")

    def memory(self, key: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * float(re.findall(rf"{key}:\s*(\d+)", status)[0])

    def listen(self) -> None:
        assert self.process.stdout
        if not (reply := self.process.stdout.readline()):
            raise ChildProcessError(f"{self.name} failed")
        self.facts |= json.loads(reply)

    def step(self) -> None:
        time.sleep(SETTLE)
        print(file=self.process.stdin, flush=True)
        self.listen()
        self.seconds.append(self.facts["seconds"])
        self.facts["peak_bytes"] = self.memory("VmHWM")

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def race(runners: list[Runner], repeats: int) -> list[Runner]:
    """Those that finished, each with `error`: its answer's distance from the first runner's."""
    with tempfile.TemporaryDirectory() as scratch:
        finished = []
        try:
            for runner in runners:
                try:
                    runner.start(Path(tempfile.mkdtemp(dir=scratch)))
                    runner.step()  # to warm up
                    runner.seconds.clear()
                    finished.append(runner)
                except ChildProcessError as error:
                    if runner is runners[0]:
                        raise
                    print(f"warning: {error}, and is left out", file=sys.stderr)
            for _ in range(repeats):
                for runner in finished:
                    runner.step()
        finally:
            for runner in runners:
                if hasattr(runner, "process"):
                    runner.process.communicate()
        answers = [np.load(runner.folder / "answer.npy") for runner in finished]
    for runner, answer in zip(finished, answers, strict=True):
        if answer.shape == answers[0].shape:
            runner.facts["error"] = float(
                np.linalg.norm(answer - answers[0]) / np.linalg.norm(answers[0])
            )
    return finished
