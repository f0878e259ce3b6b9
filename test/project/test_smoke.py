"""Every action, event and format once, on one JVM and with no other tool: quick enough for an emulated machine."""
import platform
import signal
import struct
import time
from pathlib import Path

import pytest

from build_tree import ATTACH
from harness.build import attach
from harness.jdks import JDKS
from harness.launching import await_profiling
from harness.processes import wait_until
from harness.reports import report, stacks_of
from harness.sampling import ask, is_broken

EVENTS = {"cpu": "-i 2ms", "wall": "--wall 20ms", "alloc": "--alloc 16k", "lock": "--lock 0",
          "nativemem": "--nativemem 64k"}
ELF_MACHINES = {"x86_64": 62, "aarch64": 183}


def serve_requests(process, count):
    """For 3 s at least. Under emulation, one collection of the heap can take as long."""
    began, goal = time.monotonic(), ask(process, "", "served") + count
    while time.monotonic() < began + 3 or ask(process, "", "served") < goal:
        assert time.monotonic() < began + 120, process.output
        time.sleep(0.5)


@pytest.mark.smoke
def test_every_action_event_and_format(jvm, spawn, serve, tmp_path):
    process = jvm(JDKS[-1], "Mixed", 3)
    assert "Mixed" in attach("ps").stdout and "nativemem" in attach("list", process.pid).stdout
    assert str(process.pid) in attach("doctor", process.pid).stdout

    launcher = spawn(ATTACH, "-d", 600, "-e", "cpu", *" ".join(EVENTS.values()).split(), "-f", "%e.pb.gz", process.pid)
    await_profiling(process.pid)
    serve_requests(process, 10_000)
    launcher.signal(signal.SIGINT)
    launcher.wait()
    for event in EVENTS:
        stacks = stacks_of(tmp_path / f"{event}.pb.gz")
        served = stacks.holding("Mixed.serve")
        assert {frames.count("Mixed.descend") for frames in served if not is_broken(frames)} == {41}, event
        assert stacks.where(is_broken).total() <= 0.02 * stacks.total(), stacks.where(is_broken)
    assert stacks_of(tmp_path / "nativemem.pb.gz").holding("Mixed.serve", "Java_java_util_zip_Inflater_init")
    assert stacks_of(tmp_path / "wall.pb.gz").holding("Mixed.main", "java/io/FileInputStream.readBytes")
    for text_format in "flat", "traces", "tree":
        assert "Mixed.serve" in report("-o", text_format, tmp_path / "cpu.pb.gz").stdout
    report("-f", tmp_path / "cpu.otlp", tmp_path / "cpu.pb.gz")
    assert b"Mixed.serve" in (tmp_path / "cpu.otlp").read_bytes()
    report("-f", tmp_path / "cpu.html", tmp_path / "cpu.pb.gz")
    assert stacks_of(tmp_path / "cpu.html").total() == stacks_of(tmp_path / "cpu.pb.gz").total()

    # Under emulation, one collection of the heap can fill a period.
    wait_until(lambda: "Mixed." in attach("top", "-d", "1.5", process.pid).stdout, "the workload in top")
    attach("start", "-e", "ctimer", "-i", "1ms", process.pid)
    wait_until(lambda: "Mixed.serve" in attach("dump", "-o", "collapsed", process.pid).stdout, "the workload in a dump")
    attach("stop", "-o", "summary", process.pid)
    server = serve(process.pid)
    wait_until(lambda: server.stacks("profile?seconds=1").holding("Mixed.serve"), "the workload in serve")
    server.process.kill()

    attach("perfmap", f"--jitdump={tmp_path}", process.pid)
    attach("perfmap", "--stop", process.pid)
    assert "Mixed" in Path(f"/tmp/perf-{process.pid}.map").read_text()
    dump = (tmp_path / f"jit-{process.pid}.dump").read_bytes()
    assert struct.unpack_from("I", dump, 12) == (ELF_MACHINES[platform.machine()],) and b"Mixed" in dump
