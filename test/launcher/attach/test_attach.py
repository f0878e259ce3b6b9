"""cprof-attach on real JVMs: a timed run however it ends, control of a lasting profile, and finding the target."""
import gzip
import os
import re
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

from build_tree import AGENT, ATTACH, CLASSES
from harness.build import agent, attach, run
from harness.launching import (agent_copies, assert_unharmed, await_profiling, collapsed, is_profiling, needs_root,
                               public_copy, refusal, unique_jar)
from harness.processes import wait_until
from harness.stacks import Stacks

# Timers, asked for by name, work without a notice on hosts that forbid perf_events.
LONG_RUN = [ATTACH, "-d", "600", "-e", "ctimer", "-i", "1ms", "-f", "out.collapsed"]


def split_once(idle, seconds):
    """Has an Idle run Split, and returns the CPU time of its main thread so far, in milliseconds."""
    before = idle.output.count("echo split")
    idle.tell(f"split {seconds}")
    wait_until(lambda: idle.output.count("echo split") > before, "Split to end")
    return int(re.findall(r"main_cpu_ns=(\d+)", idle.output)[-1]) / 1e6


def test_again_and_again(jvm, jdk):
    split = jvm(jdk, "Split", "120")
    for _ in range(3):
        assert collapsed("-d", "0.3", "-i", "1ms", split.pid).holding("Split.main", "Split.burn").total() > 0
    assert agent_copies(split.pid) == {str(AGENT)}
    assert "Full thread dump" not in split.output


def test_default_run_prints_the_summary_and_saves_the_profile(jvm, any_jdk, tmp_path):
    split = jvm(any_jdk, "Split", "120")
    done = attach("-d", "0.5", split.pid, cwd=tmp_path)
    [saved] = tmp_path.glob(f"cprof-{split.pid}-*.pb.gz")
    assert "Split.main" in done.stdout and saved.name in done.stderr and "\r" not in done.stderr
    assert b"Split.main" in gzip.decompress(saved.read_bytes())


def test_command_of_profiler_sh(jvm, any_jdk, tmp_path):
    split = jvm(any_jdk, "Split", "120")
    attach(*"-d 1 -i 1000000 -f prof.txt -o summary,traces=200,flat=200,collapsed=samples -e cpu -b 5000000".split(),
           split.pid, cwd=tmp_path)
    text = (tmp_path / "prof.txt").read_text()
    assert re.search(r"^Split\.main;Split\.sixty;\S+ \d+$", text, re.MULTILINE) and re.search(r"%.* Split\.burn", text)


def test_options_reach_the_profile_and_do_not_linger(jvm, any_jdk):
    split = jvm(any_jdk, "Split", "120")
    brief = ["-d", "0.3", "-i", "1ms", split.pid]
    filtered = collapsed("-t", "-g", "-I", "Split.*ty*", "-X", "Split.sixty*", *brief)
    assert 0 < filtered.total() == filtered.of_thread("main tid=").holding("Split.thirty(I)V").total()
    shallow = collapsed("-j", "2", *brief).holding("Split.burn")
    assert 0 < shallow.total() == shallow.holding("[truncated]").total()
    assert collapsed(*brief).holding("Split.main", "Split.sixty").total() > 0


def test_memlimit_keeps_the_total(jvm, any_jdk):
    compiler = jvm(any_jdk, "Compile", "120", classpath=[CLASSES, any_jdk.home / "lib/tools.jar"])
    attach("start", "-i", "1ms", "--memlimit", "64k", compiler.pid)
    wait_until(lambda: collapsed("dump", compiler.pid).holding("[overflow]").total(), "an overflow")
    attach("stop", compiler.pid)
    assert f" {collapsed('dump', compiler.pid).total()} samples" in attach("status", compiler.pid).stdout


def test_jvm_that_has_only_just_been_started(jvm, jdk):
    idle = jvm(jdk, "Idle", ready=None, flags=["-Xms128m", "-XX:+AlwaysPreTouch"])
    attach("status", idle.pid)
    assert_unharmed(idle)


def test_launchers_at_once_cause_no_thread_dump(jvm, spawn, jdk):
    idle = jvm(jdk, "Idle")
    for launcher in [spawn(ATTACH, "status", idle.pid) for _ in range(4)]:
        launcher.wait()
    assert_unharmed(idle)


def test_deleted_or_dead_socket_is_made_again(jvm, jdk):
    idle = jvm(jdk, "Idle")
    path = Path(f"/tmp/.java_pid{idle.pid}")
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(path))
    Path(f"/tmp/.attach_pid{idle.pid}").touch()
    attach("status", idle.pid)
    path.unlink()
    if jdk.version in (9, 10):  # they start their listener only once
        assert "was deleted, and it made no new one" in attach("status", "--patience", "1", idle.pid, status=1).stderr
        return
    attach("status", idle.pid)
    assert_unharmed(idle)


def test_moved_tree_addresses_the_loaded_agent(jvm, any_jdk, tmp_path):
    (tmp_path / "a b").mkdir()
    (tmp_path / "link").symlink_to(public_copy(tmp_path / "a b"))
    idle = jvm(any_jdk, "Idle")
    run(tmp_path / "link", "start", idle.pid)
    assert is_profiling(idle.pid)
    shutil.rmtree(tmp_path / "a b")
    assert is_profiling(idle.pid)
    assert agent_copies(idle.pid) == {f"{tmp_path}/a b/lib/libcprof.so (deleted)"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interrupt_stops_early_and_still_writes(jvm, spawn, any_jdk, tmp_path, number):
    idle = jvm(any_jdk, "Idle")
    launcher = spawn(*LONG_RUN, idle.pid)
    await_profiling(idle.pid)
    split_once(idle, 0.3)
    launcher.signal(number)
    assert launcher.wait() == ""
    assert Stacks.read(tmp_path / "out.collapsed").holding("Split.burn").total() > 0
    assert not is_profiling(idle.pid)


def has_pending_signal(pid):
    return "ShdPnd:\t0000000000000000" not in Path(f"/proc/{pid}/status").read_text()


@pytest.mark.parametrize("number, status", [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 0), (signal.SIGHUP, 0)])
def test_only_a_user_who_insists_loses_the_profile(jvm, spawn, any_jdk, tmp_path, number, status):
    idle = jvm(any_jdk, "Idle")
    launcher = spawn(*LONG_RUN, idle.pid)
    await_profiling(idle.pid)
    idle.stop()
    for _ in range(6):
        launcher.signal(number)
        wait_until(lambda: not launcher.alive or not has_pending_signal(launcher.pid), "the signal to arrive")
    idle.signal(signal.SIGCONT)
    launcher.wait(status)
    assert (tmp_path / "out.collapsed").exists() == (status == 0)


@pytest.mark.parametrize("end", ["exit", "kill", "crash", "freeze"])
def test_end_of_the_jvm_leaves_a_profile(jvm, spawn, any_jdk, tmp_path, end):
    idle = jvm(any_jdk, "Idle", prefix=["prlimit", "--core=0"])
    launcher = spawn(*LONG_RUN, "--patience", "3", idle.pid)
    await_profiling(idle.pid)
    cpu_ms = split_once(idle, 0.1)
    cpu_ms = split_once(idle, 0.5) - cpu_ms
    if end == "exit":
        idle.popen.stdin.close()
    else:
        time.sleep(2)  # Only the last second or so may be missing.
    if end == "freeze":
        idle.stop()
        launcher.signal(signal.SIGINT)
    elif end != "exit":
        idle.signal({"kill": signal.SIGKILL, "crash": signal.SIGABRT}[end])
    assert "JVM" in launcher.wait(timeout=10)
    assert Stacks.read(tmp_path / "out.collapsed").holding("Split.main").total() > 0.8 * cpu_ms


def test_killed_launcher_frees_the_jvm(jvm, spawn, jdk):
    idle = jvm(jdk, "Idle")
    attach("-d", "0.05", "-o", "summary", idle.pid)
    launcher = spawn(ATTACH, "-d", "600", idle.pid)
    await_profiling(idle.pid)
    assert f"pid {launcher.pid}" in attach("status", idle.pid).stdout
    launcher.kill()
    wait_until(lambda: not any("perf_event" in name for name in idle.descriptors()) and not is_profiling(idle.pid),
               "sampling to stop", timeout=3)
    attach("-d", "0.05", "-o", "summary", idle.pid)


def test_stopped_launcher_blocks_nothing_and_loses_nothing(jvm, spawn, any_jdk, tmp_path):
    idle = jvm(any_jdk, "Idle")
    cpu_ms = split_once(idle, 0.1)
    launcher = spawn(*LONG_RUN, "--patience", "3", idle.pid)
    await_profiling(idle.pid)
    launcher.stop()
    cpu_ms = split_once(idle, 3.5) - cpu_ms
    assert is_profiling(idle.pid)
    launcher.signal(signal.SIGCONT)
    launcher.signal(signal.SIGINT)
    assert launcher.wait() == ""
    assert Stacks.read(tmp_path / "out.collapsed").holding("Split.main").total() == pytest.approx(cpu_ms, rel=0.1)


def test_start_dump_stop_resume(jvm, jdk):
    idle = jvm(jdk, "Idle")
    refusal("dump", idle.pid)
    assert "cpu" in attach("list", idle.pid).stdout
    attach("start", "-i", "1ms", idle.pid)
    assert "already running" in refusal("start", idle.pid)
    split_once(idle, 0.3)
    dumped = collapsed("dump", idle.pid).holding("Split.main").total()
    assert dumped > 0 and is_profiling(idle.pid)
    assert "Split.burn" in attach("stop", idle.pid).stdout
    split_once(idle, 0.1)
    assert collapsed("dump", idle.pid).holding("Split.main").total() == pytest.approx(dumped, abs=2)
    attach("resume", "-i", "1ms", idle.pid)
    split_once(idle, 0.3)
    assert collapsed("stop", "-t", idle.pid).of_thread("main").holding("Split.main").total() > dumped + 2


def test_start_writes_its_file_where_the_launcher_stood(jvm, any_jdk, tmp_path):
    split = jvm(any_jdk, "Split", "120")
    folder = tmp_path / "100%e"
    folder.mkdir()
    attach("start", "-d", "0.5", "-f", "%{RUN}-%p-%e.collapsed", split.pid, cwd=folder, env={"RUN": "a%t"})
    path = folder / f"a%t-{split.pid}-cpu.collapsed"
    wait_until(path.exists, path)
    assert Stacks.read(path).holding("Split.main").total() > 0


def test_loop_loses_no_sample_between_files(jvm, any_jdk, tmp_path):
    idle = jvm(any_jdk, "Idle")
    cpu_ms = split_once(idle, 0.1)
    attach("--loop", "200ms", "-i", "1ms", "-f", "%n.collapsed", idle.pid, cwd=tmp_path)
    cpu_ms = split_once(idle, 2) - cpu_ms
    attach("stop", idle.pid)
    counts = [Stacks.read(path).holding("Split.main").total() for path in tmp_path.glob("*.collapsed")]
    assert len(counts) >= 5 and sum(counts) == pytest.approx(cpu_ms, rel=0.07)


def test_controls_a_profile_begun_by_agentpath(jvm, any_jdk):
    idle = jvm(any_jdk, "Idle", flags=[agent("start,interval=1ms")])
    split_once(idle, 0.2)
    assert "started by the agent's options" in refusal("start", idle.pid)
    assert "Profiling is running" in attach("doctor", idle.pid).stdout
    assert collapsed("stop", idle.pid).holding("Split.main").total() > 0


def test_controls_a_profile_begun_by_jcmd(jvm, jdk):
    idle = jvm(jdk, "Idle")
    if jdk.version == 8:
        pytest.skip("JDK 8 has no JVMTI.agent_load")
    run(jdk.tool("jcmd"), idle.pid, "JVMTI.agent_load", AGENT, '"start,interval=1ms"')
    split_once(idle, 0.2)
    assert collapsed("stop", idle.pid).holding("Split.main").total() > 0


def test_unknown_event_leaves_the_jvm_running(jvm, any_jdk):
    idle = jvm(any_jdk, "Idle")
    assert "no-such-event" in refusal("-e", "no-such-event", idle.pid)
    assert_unharmed(idle)


def test_target_by_jar_name(spawn, jdk, tmp_path):
    (tmp_path / "my apps").mkdir()
    jar = unique_jar(tmp_path / "my apps")
    first = spawn(jdk.java, "-jar", jar, "argument")
    attach("start", "--patience", "30", jar.stem)
    assert is_profiling(first.pid)
    second = spawn(jdk.java, "-XX:-UsePerfData", "-jar", jar)
    second.expect("^ready")
    assert re.search(rf"^ *{first.pid} .* (1\.)?{jdk.version}\b.* loaded +{jar}$", attach("ps").stdout, re.MULTILINE)
    message = refusal("status", jar.name)
    assert f"{first.pid} (" in message and f"{second.pid} (" in message


def test_thread_id_stands_for_its_jvm(jvm, any_jdk):
    idle = jvm(any_jdk, "Idle")
    attach("start", sorted(os.listdir(f"/proc/{idle.pid}/task"), key=lambda tid: tid == str(idle.pid))[0])
    assert is_profiling(idle.pid)


@needs_root
def test_jps_and_class_name(any_jdk):
    script = """mount -t tmpfs none /mnt && cp -r "$2" /mnt/classes
        "$0" status jps
        "$1" -XX:-UsePerfData -XX:+IgnoreUnrecognizedVMOptions -XX:+EnableDynamicAgentLoading \
            -cp /mnt/classes Split 60 >/dev/null &
        "$0" start --patience 30 jps && "$0" stop -o summary Split && echo stopped
        rm -f "/tmp/.java_pid$!" """
    done = run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, ATTACH, any_jdk.java, CLASSES)
    assert done.stderr == "cprof: no JVM is running\n" and done.stdout.endswith("stopped\n")
