"""Runs the workloads of the test build, for the soak and the benchmark."""
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Mapping, Optional, Sequence

from build_tree import CLASSES

H2 = "/usr/share/java/h2.jar"
PATIENCE_S = 180


def jdk_homes() -> list[Path]:
    listed = os.environ.get("CPROF_JDKS")
    return list(map(Path, listed.split(":"))) if listed else [Path(shutil.which("javac") or "").resolve().parents[1]]


def find(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    if not match:
        raise RuntimeError(f"no {pattern!r} in:\n{text[-2000:]}")
    return match.group(1)


def jdk_version(home: Path) -> int:
    banner = subprocess.run([home / "bin/java", "-version"], capture_output=True, text=True, check=True).stderr
    return int(find(r'version "(?:1\.)?(\d+)', banner))


def status_mb(pid: int, field: str) -> float:
    return int(find(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())) / 1024


class Jvm:
    """A workload, which has printed "ready" if `waits`. Leaving a with statement kills it."""

    def __init__(self, home: Path, arguments: Sequence[str], flags: Sequence[str], folder: Path,
                 environment: Optional[Mapping[str, str]] = None, prefix: Sequence[str] = (), waits: bool = True):
        self.home, self.folder = home, folder
        self.log = folder / f"jvm-{time.monotonic_ns()}.log"
        classpath = f"{CLASSES}:{H2}" if "Sql" in arguments else str(CLASSES)  # JDK 9's javac cannot open that jar
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*prefix, str(home / "bin/java"), *flags, "-cp", classpath, *arguments],
                                            cwd=folder, stdin=subprocess.PIPE, stdout=log, stderr=subprocess.STDOUT,
                                            env={**os.environ, **(environment or {})})
        self.pid = self.process.pid
        if waits:
            self.expect("^(ready)")

    def __enter__(self) -> "Jvm":
        return self

    def __exit__(self, *failure: object) -> None:
        self.process.kill()
        self.process.wait()
        Path(f"/tmp/.java_pid{self.pid}").unlink(missing_ok=True)

    def expect(self, pattern: str, after: int = 0) -> str:
        """Waits for a pattern in the output, beyond its first `after` characters, and returns its group."""
        deadline = time.monotonic() + PATIENCE_S
        while (self.process.poll() is None and time.monotonic() < deadline and
               not re.search(pattern, self.log.read_text()[after:], re.MULTILINE)):
            time.sleep(0.05)
        return find(pattern, self.log.read_text()[after:])

    def tell(self, text: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def status_mb(self, field: str) -> float:
        return status_mb(self.pid, field)

    def cpu_s(self, thread_names: Optional[Sequence[str]] = None) -> float:
        """Of the whole process, or of its living threads whose names begin like one of these."""
        if thread_names is None:
            return time.clock_gettime(~self.pid << 3 | 2)  # as clock_getcpuclockid makes it
        return sum(int((task / "schedstat").read_text().split()[0]) / 1e9
                   for task in Path(f"/proc/{self.pid}/task").iterdir()
                   if (task / "comm").read_text().startswith(tuple(thread_names)))

    def end(self) -> None:
        """Fails unless the JVM is still running and shuts down in order."""
        self.process.terminate()
        if self.process.wait(PATIENCE_S) != 128 + signal.SIGTERM:
            raise RuntimeError(f"the JVM ended with {self.process.returncode}:\n{self.log.read_text()[-2000:]}")
