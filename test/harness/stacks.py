"""Reads collapsed stacks, strictly."""
from collections import Counter
from pathlib import Path


class Stacks(Counter):
    """Maps a tuple of frames, root first, to its count."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in text.split("\n")[:-1]:
            frames, count = line.rsplit(" ", 1)
            stacks[tuple(frames.split(";"))] += int(count)
        return stacks

    @classmethod
    def read(cls, path):
        return cls.parse(Path(path).read_text(encoding="utf-8"))

    def total(self):
        return sum(self.values())

    def where(self, condition):
        return Stacks({frames: count for frames, count in self.items() if condition(frames)})

    def holding(self, *wanted):
        """The stacks that hold these frames in this order, perhaps with others between them."""
        def holds(frames):
            rest = iter(frames)
            return all(frame in rest for frame in wanted)
        return self.where(holds)

    def of_thread(self, name):
        """In a profile made with -t, the stacks of the threads whose names begin so."""
        return self.where(lambda frames: frames[0].startswith(f"[{name}"))

    def share(self, *wanted):
        return self.holding(*wanted).total() / self.total()

    def __repr__(self):
        return "\n".join(f"{';'.join(frames[-12:])} {count}" for frames, count in self.most_common(12))
