"""JVMs that run one workload at the same time on one core, so that all meet the same noise.

Each counts its work in a Tally. What a JVM spends for a piece of work is taken relative to the reference, which is
never profiled; and that to its own figure without a profile, since no two JVMs compile a program quite alike."""
import os
import statistics
import struct
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Iterable, Sequence

from build_tree import ATTACH
from jvms import Jvm

REFERENCE, CONTROL, PEER, CPROF = "reference", "no profile", "async-profiler", "cprof"
FLAGS = ["-Xms256m", "-Xmx256m", "-Xmn16m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"]


def spread(values: Sequence[float], digits: int = 3) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


class SharedCore(ExitStack):
    def __init__(self, jdk: Path, names: Iterable[str], arguments: Sequence[str], flags: Sequence[str], folder: Path):
        super().__init__()
        self.folder = folder
        core = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
        self.tallies = {name: folder / f"tally-{time.monotonic_ns()}" for name in [REFERENCE, *names]}
        with ExitStack() as started:
            self.jvms = {name: started.enter_context(Jvm(jdk, arguments, [*FLAGS, *flags, f"-Dtally={tally}"], folder,
                                                         prefix=core)) for name, tally in self.tallies.items()}
            self.push(started.pop_all())

    def read(self, name: str) -> tuple[int, float]:
        return sum(struct.unpack("512q", self.tallies[name].read_bytes())), self.jvms[name].cpu_s()

    def costs(self, settle_s: float, seconds: float) -> dict[str, float]:
        """Each JVM's CPU time for a piece of work, over the reference's."""
        time.sleep(settle_s)
        before = {name: self.read(name) for name in self.jvms}
        time.sleep(seconds)
        after = {name: self.read(name) for name in self.jvms}
        each_s = {name: (after[name][1] - cpu_s) / (after[name][0] - work) for name, (work, cpu_s) in before.items()}
        return {name: cost / each_s[REFERENCE] for name, cost in each_s.items()}

    def attach(self, name: str, words: str, launcher: Path = ATTACH) -> None:
        done = subprocess.run([launcher, *words.split(), str(self.jvms[name].pid)], cwd=self.folder,
                              capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"{launcher.name} {words} failed: {done.stdout}{done.stderr}")
