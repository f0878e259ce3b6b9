"""The recorder, push and a timed run together on a Netty service with RocksDB and OpenTelemetry's Java agent.
Its twin, without cprof, gets the same load at the same time."""
import random
import socket
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from build_tree import ATTACH, BUILD, REPORT
from jvms import Jvm, find
from pushing import consumers, pushing, received, running, usage_of

CONNECTIONS = 4
REQUESTS_PER_S = 200
WARM_UP_S = 90
CONTROL_S = 60
MOST_BROKEN = 0.001
EVENTS = "cpu", "wall", "alloc", "lock"

Timings = list[tuple[float, float]]  # when a request was due, and how long after that it was answered


def start_service(home: Path, folder: Path, name: str) -> Jvm:
    jars = consumers(home) / "service"
    flags = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch", "-XX:+UseG1GC",
             f"-javaagent:{jars}/agent/opentelemetry-javaagent.jar", f"-Dotel.service.name={name}",
             *([f"-Dotel.javaagent.extensions={BUILD}/lib/cprof-otel.jar"] if name == "profiled" else []),
             *(f"-Dotel.{signal}.exporter=none" for signal in ("traces", "metrics", "logs"))]
    return Jvm(home, ["-cp", f"{jars}:{jars}/*", "Store", str(folder / name)], flags, folder)


def load(port: int, is_over: threading.Event, requests_per_s: float = REQUESTS_PER_S) -> Timings:
    """Poisson arrivals. Time counts from when a request was due, so that a stall counts for all that it holds up."""
    timings = []
    with socket.create_connection(("127.0.0.1", port)) as connection:
        due = time.monotonic()
        while not is_over.is_set():
            due += random.expovariate(requests_per_s / CONNECTIONS)
            time.sleep(max(0.0, due - time.monotonic()))
            connection.sendall(b"GET /order HTTP/1.1\r\nHost: store\r\n\r\n")
            reply = b""
            while not reply.endswith(b"."):
                reply += connection.recv(4096) or b"."
            if not reply.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"the service answered {reply!r}")
            timings.append((due, time.monotonic() - due))
    return timings


def port_of(jvm: Jvm) -> int:
    return int(find(r"^ready (\d+)", jvm.log.read_text()))


def print_latencies(title: str, both: list[Timings], begin: float, end: float) -> None:
    cuts = [statistics.quantiles([length for due, length in one if begin <= due < end], n=1000) for one in both]
    print(f"{title}: " + "; ".join(f"p{at / 10:g} {cuts[0][at - 1] * 1e3:.2f} ms against {cuts[1][at - 1] * 1e3:.2f} "
                                   f"({cuts[0][at - 1] / cuts[1][at - 1]:.2f})" for at in (500, 990, 999)))


def check_stacks(title: str, *inputs: object) -> None:
    command = [str(word) for word in (REPORT, "-o", "collapsed=samples", *inputs)]
    counts = dict.fromkeys(["", "[broken", "[lost]", "[overflow]", "rocksdb::"], 0)
    for line in subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines():
        for mark in counts:
            counts[mark] += int(line.rsplit(" ", 1)[1]) * (mark in line)
    whole = counts.pop("")
    print(f"{title:18}{whole:9} samples: " + ", ".join(f"{count} {mark}" for mark, count in counts.items()))
    if counts["[broken"] > MOST_BROKEN * whole or counts["[lost]"] or counts["[overflow]"]:
        raise RuntimeError(f"{title} has lost too much")


def profile(jvms: list[Jvm], seconds: float, folder: Path) -> None:
    pid = str(jvms[0].pid)
    subprocess.run([ATTACH, "record", "--dir", folder / "recorded", pid], check=True, capture_output=True)
    timed = [str(ATTACH), "-d", f"{seconds:.0f}", "-f", str(folder / "timed.pb.gz"), pid]
    with pushing(folder, ["-e", "cpu,alloc,lock", pid]) as push, running(timed, folder / "timed.log", "") as run:
        began, cpu_before = time.monotonic(), [jvm.cpu_s() for jvm in jvms]
        for third in 1, 2, 3:
            time.sleep(began + third * (seconds - 2) / 3 - time.monotonic())
            print(f"after {time.monotonic() - began:4.0f} s: JVM {jvms[0].status_mb('RssAnon'):.0f} MB against "
                  f"{jvms[1].status_mb('RssAnon'):.0f}; push {sum(usage_of(push.pid).memory_mb.values()):.1f} MB, "
                  f"timed run {sum(usage_of(run.pid).memory_mb.values()):.1f} MB", flush=True)
        used = [jvm.cpu_s() - before for jvm, before in zip(jvms, cpu_before)]
        print(f"CPU time: JVM {used[0]:.1f} s against {used[1]:.1f} ({used[0] / used[1]:.3f}); push "
              f"{usage_of(push.pid).cpu_s:.1f} s, timed run {usage_of(run.pid).cpu_s:.1f} s")
        print("push: " + ", ".join(f"{push.total(f'samples_{what}total')} {what.rstrip('_') or 'samples'}"
                                   for what in ("", "broken_", "lost_", "overflowed_")))
        if run.wait(120) != 0:
            raise RuntimeError((folder / "timed.log").read_text())
    subprocess.run([ATTACH, "record", "--stop", pid], check=True, capture_output=True)


def run_service(home: Path, seconds: float, folder: Path) -> None:
    is_over = threading.Event()
    with start_service(home, folder, "profiled") as profiled, start_service(home, folder, "twin") as twin, \
            ThreadPoolExecutor(2 * CONNECTIONS) as pool:
        loads = [[pool.submit(load, port_of(jvm), is_over) for _ in range(CONNECTIONS)] for jvm in (profiled, twin)]
        try:
            time.sleep(WARM_UP_S + CONTROL_S)
            began = time.monotonic()
            profile([profiled, twin], seconds, folder)
        finally:
            is_over.set()
        both = [[timing for connection in connections for timing in connection.result()] for connections in loads]
        profiled.end()
    print_latencies("with the extension alone", both, began - CONTROL_S, began)
    print_latencies("with all three", both, began, began + seconds)
    pushed = [one for one in received(folder) if one["type"] == "cpu"]
    total_ns, linked_ns = (sum(one[key] for one in pushed) for key in ("total", "linked"))
    print(f"pushed: {total_ns / 1e9:.1f} s of CPU time, {linked_ns / total_ns:.0%} of it in a span")
    check_stacks("timed run", folder / "timed.pb.gz")
    for event in EVENTS:
        check_stacks(f"recorder's {event}", "-e", event, folder / "recorded")
