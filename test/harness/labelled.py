"""Reads a pprof file with its labels, through `go tool pprof -raw`, and the figures that a workload prints."""
import re
from typing import NamedTuple

from harness.reports import go_pprof


class Sample(NamedTuple):
    total: int
    frames: set
    labels: dict


def labelled_samples(path):
    samples, locations = re.search(r"^Samples:\n.*?\n(.*?)^Locations\n(.*?)^Mappings", go_pprof("-raw", path),
                                   re.MULTILINE | re.DOTALL).groups()
    names = {}
    for number, lines in re.findall(r"^ *(\d+): \S+ (?:M=\d+ )?(.*(?:\n {8,}.*)*)", locations, re.MULTILINE):
        names[number] = {line.split()[0] for line in lines.splitlines() if line.strip()}
    found = []
    for line in samples.splitlines():
        if head := re.fullmatch(r"[ \d]*?(\d+): ([ \d]*)", line):
            found.append(Sample(int(head[1]), set().union(*(names[number] for number in head[2].split())), {}))
        else:
            found[-1].labels.update(re.findall(r"(\S+?):\[(\[overflow\]|.*?)\]", line))
    return found


def figures(output):
    """The lines NAME=NUMBER."""
    return {name: int(number) for name, number in re.findall(r"^(\w+)=(\d+)$", output, re.MULTILINE)}
