"""cprof-attach serve, with Go's pprof, jeprof and plain HTTP as its clients."""
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from build_tree import ATTACH
from harness.build import run
from harness.jdks import JDKS
from harness.launching import is_profiling, needs_root, refusal, unique_jar
from harness.margins import assert_split
from harness.processes import wait_until
from harness.tools import needs_go


@pytest.fixture
def pprof(tmp_path):
    def call(*arguments):
        done = run("env", f"PPROF_TMPDIR={tmp_path}", "go", "tool", "pprof", *arguments)
        assert all(re.match("Fetching|Please wait|Saved", line) for line in done.stderr.splitlines()), done.stderr
        return done.stdout
    return call


@needs_go
def test_go_tool_pprof(jvm, any_jdk, serve, pprof):
    server = serve("-i", "1ms", jvm(any_jdk, "Split", "120").pid)
    table = pprof("-top", "-unit=ms", "-focus=Split.main", "-relative_percentages",
                  f"{server.url}/debug/pprof/profile?seconds=4")
    shares = [float(re.search(rf"([\d.]+)% +Split\.{name}\b", table).group(1)) for name in ("sixty", "thirty", "ten")]
    milliseconds = float(re.search(r" of ([\d.]+)ms total", table).group(1))
    assert_split([share / 100 for share in shares], milliseconds)
    assert "Type: cpu" in table and 3.9 < float(re.search(r"Duration: ([\d.]+)s", table).group(1)) < 5


def test_windows_overlap_and_join_without_loss(jvm, any_jdk, serve):
    server = serve("-i", "1ms", jvm(any_jdk, "Split", "120").pid)
    with ThreadPoolExecutor() as pool:
        long = pool.submit(server.stacks, "profile?seconds=3")
        short = server.stacks("profile?seconds=1")
        assert not long.done()
    assert 0 < short.total() < 0.6 * long.result().total()

    # With the JVM idle before the first scrape and after the last, they must add up to all that it did.
    idle = jvm(any_jdk, "Idle")
    server = serve("-i", "1ms", idle.pid)
    idle.tell("split 0.05")
    idle.expect("^echo split")
    total = server.stacks("profile?seconds=1").holding("Split.main").total()
    idle.tell("split 3.0")
    for _ in range(3):
        time.sleep(0.3)
        total += server.stacks("profile?seconds=1").holding("Split.main").total()
    idle.expect("^echo split 3.0")
    total += server.stacks("profile?seconds=1").holding("Split.main").total()
    before, after = map(int, re.findall(r"main_cpu_ns=(\d+)", idle.output))
    assert total == pytest.approx((after - before) / 1e6, rel=0.07)
    assert server.metric('samples_total{event="cpu"}') >= total and server.metric("agent_memory_bytes") > 0


def test_bad_clients_cost_nothing_and_sampling_stops(jvm, any_jdk, serve):
    idle = jvm(any_jdk, "Idle")
    server = serve(idle.pid)
    with server.send(b"GET /debug/pprof/prof"):
        for rubbish in (b"\x00\xff\xfe nonsense\r\n\r\n", b"GET /" + b"a" * 20000 + b" HTTP/1.1\r\n\r\n",
                        b"POST /pprof/symbol HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"):
            with server.send(rubbish) as client:
                assert client.recv(100).startswith(b"HTTP/1.1 4")
        for query in ("seconds=0", "seconds=-1", "seconds=1.5", "seconds=3601", "seconds=" + "9" * 30, "format=jfr"):
            body, headers = server.get(f"/debug/pprof/profile?{query}", status=400)
            assert query.split("=")[0].encode() in body and headers["X-Go-Pprof"] == "1"
        assert not server.is_sampling()
    clients = [server.send(b"GET /debug/pprof/profile?seconds=3600 HTTP/1.1\r\n\r\nmore") for _ in range(32)]
    wait_until(server.is_sampling, "sampling to start")
    server.get("/debug/pprof/profile?seconds=1", status=429)
    for client in clients:
        client.close()
    closed = time.monotonic()
    wait_until(lambda: not server.is_sampling(), "sampling to stop", timeout=8)
    assert time.monotonic() - closed > 4.5
    assert not any("perf_event" in name for name in idle.descriptors())


def test_small_pages_and_shutdown(jvm, any_jdk, serve):
    idle = jvm(any_jdk, "Idle", "an argument")
    server = serve(idle.pid)
    assert server.get("/debug/pprof/cmdline")[0].endswith(b"\0Idle\0an argument")
    assert server.get("/debug/pprof/goroutine", status=404)[1]["X-Go-Pprof"] == "1"
    index = server.get("/")[0].decode()
    assert all(f"{name}?format=flamegraph" in index for name in ("profile", "wall", "allocs", "heap", "mutex", "block"))
    page, headers = server.get("/debug/pprof/profile?format=flamegraph&seconds=1")
    assert headers["Content-Type"].startswith("text/html") and b"<script" in page
    assert "already in use" in refusal("serve", "--listen", server.port, idle.pid)
    server.process.signal(signal.SIGTERM)
    assert "warning" not in server.process.wait()
    assert not is_profiling(idle.pid)


@needs_root
def test_warns_beyond_loopback(jvm, spawn, any_jdk):
    idle = jvm(any_jdk, "Idle")
    spawn("unshare", "--net", ATTACH, "serve", "--listen", "0.0.0.0:0", idle.pid).expect("warning: .* not loopback")


def test_follows_a_name_across_a_restart(spawn, any_jdk, serve, tmp_path):
    jar = unique_jar(tmp_path, "Split")
    first = spawn(any_jdk.java, "-jar", jar, "120")
    server = serve("--patience", "30", jar.name)
    first.kill()
    server.process.expect("waiting for another")
    server.get("/debug/pprof/profile?seconds=1", status=503)
    assert server.metric("up") == 0
    second = spawn(any_jdk.java, "-jar", jar, "120")
    server.process.expect(f"now serving JVM {second.pid}")
    assert server.stacks("profile?seconds=1").holding("Split.main").total() > 0


def test_frozen_jvm_then_its_end(jvm, any_jdk, serve):
    split = jvm(any_jdk, "Split", "120")
    server = serve("--patience", "2", split.pid)
    split.stop()
    assert b"does not answer" in server.get("/debug/pprof/profile?seconds=1", status=503)[0]
    split.signal(signal.SIGCONT)
    with ThreadPoolExecutor() as pool:
        cut_short = pool.submit(server.stacks, "profile?seconds=600")
        wait_until(lambda: server.metric('samples_total{event="cpu"}') > 40, "samples")
        split.kill()
    assert cut_short.result().holding("Split.main").total() > 0
    assert "has ended" in server.process.wait()


def raw_totals(raw):
    """Each sample type's sum, from the output of pprof -raw."""
    names, *rows = raw.partition("Samples:\n")[2].partition("Locations")[0].splitlines()
    values = [map(int, row.split(":")[0].split()) for row in rows]
    return dict(zip(names.replace("[dflt]", "").split(), map(sum, zip(*values))))


@needs_go
def test_memory_lock_and_wall(jvm, serve, pprof):
    if JDKS[-1].version == 8:
        pytest.skip("JDK 8 cannot sample allocations")
    server = serve("--alloc", "16k", "--lock", "1ms", jvm(JDKS[-1], "Served", flags=["-Xmn8m"]).pid)
    base = f"{server.url}/debug/pprof"
    assert server.stacks("wall?seconds=1").holding("Served.main").total() > 0
    first = raw_totals(pprof("-raw", f"{base}/allocs"))
    assert list(first) == ["alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"]
    delta = raw_totals(pprof("-raw", f"{base}/allocs?seconds=1"))
    later = raw_totals(pprof("-raw", f"{base}/allocs"))
    assert 0 < delta["alloc_space/bytes"] <= later["alloc_space/bytes"] - first["alloc_space/bytes"]
    assert 0 < later["inuse_space/bytes"] < later["alloc_space/bytes"]
    assert server.stacks("allocs").share("Served.drop") > 0.7 and server.stacks("heap").share("Served.keep") > 0.3
    assert "Type: alloc_space" in pprof("-top", f"{base}/allocs")
    assert "Type: inuse_space" in pprof("-top", f"{base}/heap")
    for page in ("mutex", "block"):
        waits = raw_totals(pprof("-raw", f"{base}/{page}"))
        assert list(waits) == ["contentions/count", "delay/nanoseconds"] and min(waits.values()) > 0
    assert server.get("/debug/pprof/heap")[1]["Content-Disposition"] == 'attachment; filename="heap"'


def test_jdk_8_says_that_it_has_no_allocations(jvm, serve):
    if JDKS[0].version != 8:
        pytest.skip("needs JDK 8")
    server = serve(jvm(JDKS[0], "Idle").pid)
    assert b"11" in server.get("/debug/pprof/allocs", status=501)[0]
    server.get("/debug/pprof/profile?seconds=1")


@pytest.mark.parametrize("reader", ["jeprof", "google-pprof"])
def test_native_heap_for_the_allocators_readers(jvm, any_jdk, serve, tmp_path, reader):
    if not shutil.which(reader) or not shutil.which("curl"):
        pytest.skip(f"needs {reader} and curl")
    server = serve("--nativemem", "16k", jvm(any_jdk, "Served").pid)
    # Until the workload's memory outweighs the few megabytes that the compilers hold.
    wait_until(lambda: server.stacks("nativemem").holding("Served.keepNative").total() > 20e6, "samples")
    table = run("env", f"HOME={tmp_path}", "no_proxy=*", reader, "--text", f"{server.url}/pprof/heap").stdout
    assert float(re.search(r"([\d.]+)% Served\.keepNative", table).group(1)) > 50


def test_pages_name_the_jvm_and_an_empty_one_says_why(any_jdk, jvm, serve):
    process = jvm(any_jdk, "Idle", flags=["-Dshop=<b>"])
    server = serve(process.pid)
    index = server.get("/debug/pprof/")[0].decode()
    assert f"<title>cprof: JVM {process.pid} (Idle)</title>" in index and " -Dshop=&lt;b> " in index
    page = server.get("/debug/pprof/mutex?format=flamegraph")[0].decode()
    assert f"<title>mutex of JVM {process.pid} (Idle)</title>" in page and "begins with the first request" in page


def test_a_heap_with_seconds_is_the_change_in_every_format(jvm, serve):
    process = jvm(JDKS[-1], "Turnover", "wide", flags=["-Xms1g", "-Xmn900m"])
    server = serve("--alloc", "1m", process.pid)
    wait_until(lambda: server.metric('sampling{event="alloc"}'), "sampling")
    process.tell()
    process.expect("^done")
    assert server.stacks("heap").holding("Turnover.descend").total() > 100 << 20
    assert server.stacks("heap?seconds=1").holding("Turnover.descend").total() == 0
