"""The measures of scripts/bench/peer. Each yields (title, who, value) for one round."""
import os
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from build_tree import AGENT, ATTACH, BUILD
from jvms import Jvm

PEER, CPROF, CPROF_VM, JFR, FLOOR = "async-profiler", "cprof", "cprof --walker vm", "JFR", "empty handler"
LIBRARY = BUILD / "test/libbench.so"
FIXED_HEAP = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]
# JVM threads that work for a profiler: one runs its commands, and the other delivers its events.
HELPING_THREADS = ("Attach Listener", "Service Thread")
Rows = Iterator[tuple[str, str, float]]


class Bench(NamedTuple):
    jdk: Path
    peer: Path
    folder: Path


class Run(NamedTuple):
    elapsed_s: float
    launcher_cpu_s: float
    launcher_peak_mb: float


def attach(bench: Bench, who: str, jvm: Jvm, seconds: int, interval: str = "10ms") -> Run:
    """A timed run that ends with a file."""
    common = [
        "-d",
        str(seconds),
        "-e",
        "cpu",
        "-i",
        interval,
        "-f",
        f"{bench.folder}/{jvm.pid}.collapsed",
        str(jvm.pid),
    ]
    jcmd = f"'{bench.jdk}/bin/jcmd' {jvm.pid}"
    command = {
        PEER: [f"{bench.peer}/bin/asprof", *common],
        CPROF: [str(ATTACH), *common],
        CPROF_VM: [str(ATTACH), "--walker", "vm", *common],
        JFR: ["sh", "-c", f"{jcmd} JFR.start name=b && sleep {seconds} && {jcmd} JFR.stop name=b filename=b.jfr"],
        "nothing": ["sleep", str(seconds)],
    }[who]
    usage = bench.folder / f"{jvm.pid}.usage"
    began = time.monotonic()
    launcher = subprocess.Popen(
        ["time", "-f", "%M", "-o", str(usage), *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, resources = os.wait4(launcher.pid, 0)
    launcher.returncode = status
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return Run(time.monotonic() - began, resources.ru_utime + resources.ru_stime, int(usage.read_text()) / 1024)


def pauses_us(bench: Bench, agents: dict[str, str], arguments: list[str]) -> dict[str, float]:
    """All at once on one core, so that they meet the same noise."""
    core = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with ExitStack() as stack:
        jvms = {
            who: stack.enter_context(
                Jvm(bench.jdk, arguments, [f"-agentpath:{agent}"], bench.folder, None, core, False)
            )
            for who, agent in agents.items()
        }
        for jvm in jvms.values():
            jvm.process.wait()
    return {who: int(jvm.expect(r"median_ns=(\d+)")) / 1000 for who, jvm in jvms.items()}


def sample_cost(bench: Bench) -> Rows:
    options = "start,event=cpu,interval=1ms,file=%p.collapsed"
    peer = f"{bench.peer}/lib/libasyncProfiler.so={options}"
    agents = {
        PEER: peer,
        f"{PEER}, again": peer,
        FLOOR: str(LIBRARY),
        CPROF: f"{AGENT}={options}",
        CPROF_VM: f"{AGENT}={options},walker=vm",
    }
    for workload, depth in ("Pause", 16), ("Pause", 128), ("Pause", 1024), ("NativePause", 16):
        title = f"A sample under {depth} {'Java' if workload == 'Pause' else 'native'} frames, us"
        for who, pause_us in pauses_us(bench, agents, [workload, str(depth), "4", "1000", str(LIBRARY)]).items():
            yield title, who, pause_us


def first_attach(bench: Bench) -> Rows:
    for who in PEER, CPROF, JFR:
        with Jvm(bench.jdk, ["Split", "600"], FIXED_HEAP, bench.folder) as jvm:
            time.sleep(1)
            before_mb = jvm.status_mb("VmHWM")
            yield "First attach: time beyond the duration, ms", who, (attach(bench, who, jvm, 1).elapsed_s - 1) * 1000
            yield "First attach: growth of the JVM's peak memory, MB", who, jvm.status_mb("VmHWM") - before_mb


class Cost(NamedTuple):
    handlers_ms: float  # with the kernel's part
    threads_ms: float
    launcher_ms: float
    program_ms: float
    memory_mb: float

    @property
    def total_ms(self) -> float:
        return self.handlers_ms + self.threads_ms + self.launcher_ms


def whole_cost(bench: Bench, who: str, arguments: list[str], seconds: int, interval: str, floor_us: float) -> Cost:
    meter = bench.folder / f"meter-{time.monotonic_ns()}-{who}"
    meter.write_bytes(bytes(24))
    environment = {"LD_PRELOAD": str(BUILD / "test/libbench_meter.so"), "CPROF_BENCH_METER": str(meter)}
    with Jvm(bench.jdk, arguments, FIXED_HEAP, bench.folder, environment) as jvm:
        time.sleep(2)
        helping_s, all_s, before_mb = (
            jvm.cpu_s(HELPING_THREADS),
            jvm.cpu_s(),
            jvm.status_mb("VmHWM"),
        )
        run = attach(bench, who, jvm, seconds, interval)
        time.sleep(0.2)
        signals, handler_ns, thread_ns = struct.unpack("3q", meter.read_bytes())
        return Cost(
            handler_ns / 1e6 + signals * floor_us / 1000,
            thread_ns / 1e6 + (jvm.cpu_s(HELPING_THREADS) - helping_s) * 1000,
            run.launcher_cpu_s * 1000,
            (jvm.cpu_s() - all_s) * 1000,
            jvm.status_mb("VmHWM") - before_mb + run.launcher_peak_mb,
        )


def measure_floor_us(bench: Bench) -> float:
    return pauses_us(bench, {FLOOR: str(LIBRARY)}, ["NativePause", "0", "1", "1000", str(LIBRARY)])[FLOOR]


def whole_cpu(bench: Bench) -> Rows:
    floor_us = measure_floor_us(bench)
    for name, workload in ("javac", "Compile"), ("H2", "Sql"):
        for interval in "10ms", "1ms":
            with ThreadPoolExecutor() as pool:
                costs = {
                    who: pool.submit(whole_cost, bench, who, [workload, "600"], 45, interval, floor_us)
                    for who in (PEER, CPROF, CPROF_VM)
                }
            for who, result in costs.items():
                cost, title = result.result(), f"{name} at {interval}"
                yield f"{title}: all CPU time, % of the JVM's", who, 100 * cost.total_ms / cost.program_ms
                yield f"{title}: of that, signals, ms", who, cost.handlers_ms
                yield f"{title}: threads and launcher, ms", who, cost.threads_ms + cost.launcher_ms


def attach_pause(bench: Bench) -> Rows:
    for who in PEER, CPROF, CPROF_VM, JFR, "nothing":
        with Jvm(bench.jdk, ["Large", "classes", "50000"], ["-Xms1g", "-Xmn700m"], bench.folder) as jvm:
            time.sleep(1)
            jvm.tell("\n")
            attach(bench, who, jvm, 1)
            jvm.tell("\n")
            yield "Longest pause with 50,000 classes, ms", who, int(jvm.expect(r"^round=1 longest_us=(\d+)")) / 1000


def scaling(bench: Bench) -> Rows:
    floor_us = measure_floor_us(bench)
    pairs = {
        "threads (300 to 3000)": [(["Shapes", "crowd", str(count)], 4) for count in (300, 3000)],
        "stacks (1000 to 10,000)": [(["Large", "stacks", str(count)], 8) for count in (1000, 10_000)],
        "duration (3 to 30 s)": [(["Split", "600"], seconds) for seconds in (3, 30)],
    }
    for what, sizes in pairs.items():
        with ThreadPoolExecutor() as pool:
            small, large = pool.map(lambda size: whole_cost(bench, CPROF, size[0], size[1], "500us", floor_us), sizes)
        yield f"10 times the {what}: factor", "cprof's CPU time", large.total_ms / small.total_ms
        yield f"10 times the {what}: factor", "cprof's memory", large.memory_mb / small.memory_mb


MEASURES: dict[str, Callable[[Bench], Rows]] = {
    "sample": sample_cost,
    "attach": first_attach,
    "cpu": whole_cpu,
    "pause": attach_pause,
    "scaling": scaling,
}
