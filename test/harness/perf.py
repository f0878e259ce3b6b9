"""Linux perf and its map files. perf is only ever pointed at one process that the test started."""
import os
import re
import shutil
import subprocess
from bisect import bisect_right
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from harness.build import run

Range = namedtuple("Range", "start end name")
Sample = namedtuple("Sample", "address symbol image")


def _perf_works():
    probe = ["perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "/dev/null", "true"]
    return shutil.which("perf") and subprocess.run(probe, capture_output=True).returncode == 0


needs_perf = pytest.mark.skipif(not _perf_works(), reason="perf is not installed, or may not record")


def map_path(pid):
    return Path(f"/tmp/perf-{pid}.map")


class PerfMap(list):
    """The ranges of a map, which must consist of whole, well-formed lines that do not overlap."""

    def __init__(self, path):
        text = Path(path).read_bytes().decode("utf-8")
        assert text.endswith("\n"), text[-200:]
        for line in text[:-1].split("\n"):
            match = re.fullmatch(r"([0-9a-f]+) ([1-9a-f][0-9a-f]*) ([^\0-\x1f]{3,})", line)
            assert match, line
            start = int(match[1], 16)
            assert not self or self[-1].end <= start, f"{line} overlaps {self[-1]}"
            self.append(Range(start, start + int(match[2], 16), match[3]))
        self.starts = [entry.start for entry in self]
        self.names = {entry.name for entry in self}

    def name_at(self, address):
        entry = self[bisect_right(self.starts, address) - 1]
        return entry.name if entry.start <= address < entry.end else None

    def __repr__(self):
        return f"{len(self)} ranges, among them {sorted(self.names, key=len)[-5:]}"


def environment(folder):
    """`folder` stands in for the home directory, where perf keeps its settings and its cache."""
    return {**os.environ, "HOME": str(folder)}


def perf(folder, *arguments, **options):
    return run("perf", *arguments, env=environment(folder), **options).stdout


def record(folder, pid, seconds, *options):
    data = folder / "perf.data"
    perf(folder, "record", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 1999, "-o", data, "-p", pid,
         "-m", 32, *options, "--", "sleep", seconds)
    return data


def generated_samples(data, **options):
    """The samples that fell into the JVM's generated code."""
    lines = perf(data.parent, "script", "-f", "-i", data, "-F", "ip,sym,dso", **options).splitlines()
    samples = (Sample(*re.fullmatch(r" *([0-9a-f]+) (.*) \((.*)\)", line).groups()) for line in lines)
    return [sample for sample in samples if re.search(r"/perf-\d+\.map|/jitted-|^\[unknown|//anon", sample.image)]


def shares(samples):
    """Maps each symbol to its share of the samples."""
    assert len(samples) >= 100, f"only {len(samples)} samples"
    return Counter({symbol: count / len(samples) for symbol, count in Counter(s.symbol for s in samples).items()})
