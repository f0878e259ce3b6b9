"""The three ways to profile, and totals that are true."""
import fcntl
import os
import re
import select
import signal
import time

import pytest

from build_tree import AGENT, HELPERS
from harness.build import agent, attach, run
from harness.margins import approx_share, assert_split, relative_margin
from harness.sampling import (Result, approx_cpu_ms, ask, assert_short_threads_are_counted, collect, kernel_ticks,
                              needs_perf_events, perf_sees_the_kernel, profile_busy, profile_shape, spend_cpu)
from harness.stacks import Stacks
from harness.tools import needs_go, needs_strace

MILLISECOND = 1_000_000


def test_a_timed_run_splits_60_30_10(jdk, jvm, spawn, tmp_path):
    process = jvm(jdk, "Split", "600")
    collect(spawn, process, 4, "-i", "1ms", "-e", "cpu", "-f", "out.collapsed")
    stacks = Stacks.read(tmp_path / "out.collapsed").holding("Split.main")
    assert_split([stacks.share(f"Split.{name}") for name in ("sixty", "thirty", "ten")], stacks.total())
    assert stacks.total() > 2500


@needs_go
def test_profile_from_start_up_has_the_cpu_time_inlined_methods_and_lines(jdk, jvm, tmp_path):
    output = jvm(jdk, "Split", "2", flags=[agent("start,interval=1ms,file=out.pb")]).wait()
    notice = "" if perf_sees_the_kernel() else "cprof: sampling on CPU timers, without kernel frames: .*\n"
    assert re.fullmatch(notice + r"ready\nmain_cpu_ns=\d+\n", output)
    top = run("go", "tool", "pprof", "-top", "-lines", "-unit=ms", "-tagfocus=thread=^main$", tmp_path / "out.pb")
    assert top.stderr == ""
    assert re.search(r"Split\.main Split\.java:3[5-7]\n", top.stdout)
    own_ms = sum(float(ms) for ms in re.findall(r"^ *([\d.]+)ms .* Split\.mix Split\.java:1[4-6]$", top.stdout, re.M))
    main_ms = int(output.split("=")[-1]) / MILLISECOND
    assert own_ms > main_ms / 2


@pytest.mark.parametrize("ending", ["return", "exit", "sigterm"])
def test_the_file_is_written_however_the_jvm_ends(jdk, jvm, tmp_path, ending):
    process = jvm(jdk, "Shapes", "plain", flags=[agent("start,interval=1ms,threads,file=out.collapsed")])
    cpu_ns = ask(process, "300", "cpu_ns")
    if ending == "sigterm":
        process.signal(signal.SIGTERM)
    else:
        process.tell("-3" if ending == "exit" else "end")
    process.wait({"return": 0, "exit": 3, "sigterm": 143}[ending])
    counted = Stacks.read(tmp_path / "out.collapsed").of_thread("main ").holding("Shapes.main", "Shapes.burn").total()
    assert counted == approx_cpu_ms(cpu_ns / MILLISECOND, rel=0.07)


@pytest.mark.parametrize("options, frame", [([], r"Split\.main"), (["--lines"], r"Split\.main:\d+"),
                                            (["-a"], r"Split\.main_\[[01j]\]")])
def test_the_collapsed_stacks_of_a_timed_run_have_what_was_asked_for(any_jdk, jvm, options, frame):
    text = attach("-d", "300ms", "-i", "1ms", "-o", "collapsed", *options, jvm(any_jdk, "Split", 600).pid).stdout
    assert re.search(f"^{frame};", text, re.MULTILINE), text


def test_a_command_for_profiler_sh_runs_as_typed(any_jdk, jvm, spawn, tmp_path):
    process = jvm(any_jdk, "Split", "600")
    collect(spawn, process, 0.5, *"-i 1000000 -f prof.txt -o summary,traces=200,flat=200,collapsed=samples -e cpu "
            "-b 5000000".split())
    text = (tmp_path / "prof.txt").read_text()
    assert re.search(r"(?ms)^Total samples.*\[ *\d+\] Split\.main$.*^Split\.main;Split\.sixty[^ ]* \d+$", text)


def test_a_bad_agent_option_is_named_and_the_application_runs(any_jdk, jvm):
    for options, named in [("start,intreval=1ms", "intreval"), ("start,interval=fast", "fast"), ("file=x.pb", "start"),
                           ("start,file=/no/such/folder/x.pb", "/no/such/folder"), ("start,event=luck", "luck")]:
        output = jvm(any_jdk, "Split", "0", flags=[agent(options)]).wait()
        assert re.fullmatch(rf"cprof: [^\n]*{named}[^\n]*\nready\nmain_cpu_ns=\d+\n", output)


def test_a_profile_that_names_no_file_is_saved_at_exit(any_jdk, jvm, tmp_path):
    output = jvm(any_jdk, "Split", "0.1", flags=[agent("start")]).wait()
    [saved] = tmp_path.glob("cprof-*.pb.gz")
    assert saved.name in output


def assert_total(result, interval_ns=MILLISECOND):
    assert result.stacks.of_thread("worker").total() * interval_ns == pytest.approx(result.answer, rel=0.07)


@needs_perf_events
@pytest.mark.parametrize("read_bytes", [1 << 20, 128 << 20], ids=["short-calls", "long-calls"])
def test_time_in_system_calls_is_counted_with_kernel_frames(any_jdk, jvm, read_bytes):
    result = profile_shape(jvm(any_jdk, "Shapes", "syscalls", str(read_bytes)), 1500, "-i", "200us")
    assert "Sampler: perf_events" in result.summary and result.notices == ""
    assert_total(result, 200_000)
    worker = result.stacks.where(lambda frames: "Shapes.read" in frames or "Shapes.burn" in frames)
    assert worker.share("Shapes.read") == approx_share(0.5, worker.total(), bias=0.025)
    assert worker.where(lambda frames: frames[-1].endswith("_[k]")).share("Shapes.read") > 0.5


def test_timers_get_the_time_in_system_calls(jdk, jvm):
    flags = [agent("start,interval=1ms")]
    process = jvm(jdk, "Shapes", "syscalls", "1048576", flags=flags, prefix=[HELPERS / "without_perf_events"])
    cpu_ns = ask(process, "2000", "cpu_ns")
    summary, _, lines = attach("stop", "-t", "-o", "summary,collapsed", process.pid).stdout.partition("\n\n")
    assert "Sampler: per-thread CPU timers" in summary and "seccomp" in summary
    worker = Stacks.parse(lines.lstrip("\n")).of_thread("worker")
    assert worker.total() * MILLISECOND == pytest.approx(cpu_ns, rel=0.07)
    assert worker.share("Shapes.read") == approx_share(0.5, kernel_ticks(cpu_ns), bias=0.025)


@needs_perf_events
def test_all_user_leaves_the_kernel_out_and_says_how_much_is_missing(any_jdk, jvm):
    result = profile_shape(jvm(any_jdk, "Shapes", "syscalls", "1048576"), 1000, "-i", "1ms", "--all-user")
    assert not result.stacks.where(lambda frames: frames[-1].endswith("_[k]"))
    assert "user mode only" in result.summary and 30 < result.number(r"\(([\d.]+)%\) went unsampled") < 60


@pytest.mark.parametrize("event", ["cpu", "ctimer"])
def test_busy_threads_each_get_their_own_share(any_jdk, jvm, event):
    """Each runs long enough for a timer to make up for the error of its first ticks."""
    result = profile_shape(jvm(any_jdk, "Shapes", "unequal", "6"), 4200, "-e", event, "-i", "1ms")
    counted = [result.stacks.of_thread(f"worker-{k} ").total() for k in range(1, 7)]
    assert counted == pytest.approx([200 * k for k in range(1, 7)], rel=0.07, abs=15)


def test_itimer_samples(any_jdk, jvm):
    result = profile_shape(jvm(any_jdk, "Shapes", "unequal", "1"), 1000, "-e", "itimer", "-i", "1ms")
    assert result.stacks.total() == pytest.approx(result.number(r"used (\d+) ms"), rel=0.07)
    assert result.stacks.of_thread("worker").share("Shapes.burn") > 0.9


@needs_perf_events
def test_threads_of_two_milliseconds_are_counted(jdk, jvm):
    result = profile_shape(jvm(jdk, "Shapes", "short"), 2000)
    # First intervals are spread evenly over the threads, so the count is not random.
    # A thread's birth and death are sampled too, and cost up to a tenth more than it can measure.
    counted = result.stacks.of_thread("worker").holding("Shapes.measured").total()
    assert counted * 10 * MILLISECOND == pytest.approx(result.answer, rel=0.12)


@needs_perf_events
@needs_strace
def test_the_kernel_is_asked_for_nothing_that_can_freeze_it(any_jdk, jvm, tmp_path):
    trace = tmp_path / "calls"
    process = jvm(any_jdk, "Shapes", "short", flags=[agent("start,interval=500us,file=out.pb")],
                  prefix=["strace", "-f", "--seccomp-bpf", "-e", "trace=perf_event_open,ioctl", "-o", trace])
    ask(process, "100", "cpu_ns")
    process.tell("end")
    process.wait()
    calls = trace.read_text()
    assert "PERF_EVENT_IOC_ENABLE" in calls and "PERF_EVENT_IOC_REFRESH" not in calls
    assert min(map(int, re.findall(r"sample_period=(\d+)", calls))) == 100_000


def test_timers_count_threads_of_two_milliseconds_and_say_what_they_missed(any_jdk, jvm):
    result = profile_shape(jvm(any_jdk, "Shapes", "short"), 4000, "-e", "ctimer", "-i", "1ms")
    assert_short_threads_are_counted(result)
    used, missed = result.number(r"used (\d+) ms"), result.number(r"(\d+) ms of it")
    assert used * MILLISECOND > result.answer
    assert used - missed == pytest.approx(min(used, result.stacks.total()), abs=2)


@pytest.mark.parametrize("event", [pytest.param("cpu", marks=needs_perf_events), "ctimer"])
def test_threads_that_wake_briefly_are_counted(any_jdk, jvm, event):
    result = profile_shape(jvm(any_jdk, "Shapes", "waking", "2000"), 5000, "-e", event)
    counted = result.stacks.holding("Shapes.measured").total()
    assert counted * 10 * MILLISECOND == pytest.approx(result.answer, rel=relative_margin(counted))


def test_collector_and_compiler_threads_are_sampled_old_and_new(jdk, jvm):
    process = jvm(jdk, "Compile", "600", flags=["-XX:+UseParallelGC", "-Xmn8m"])
    stacks = profile_busy(process, 2, "-i", "1ms").stacks
    assert stacks.share("CompileBroker::compiler_thread_loop") > 0.1
    assert stacks.where(lambda frames: any(frame.startswith("PSPromotionManager::") for frame in frames))


def test_distinct_stacks_beyond_the_limit_count_as_overflow(any_jdk, jvm):
    result = profile_busy(jvm(any_jdk, "Compile", "600"), 1.5, "-i", "500us", "--memlimit", "64k", output=())
    assert result.stacks.share("[overflow]") > 0.3
    assert result.stacks.total() / 2 == pytest.approx(result.number(r"used (\d+) ms"), rel=0.07)


@needs_perf_events
def test_samples_that_find_the_ring_full_count_as_lost(any_jdk, jvm, spawn, tmp_path):
    """The agent's thread is held up by a dump into a small pipe that is not being read. CPU timers take too few
    samples to fill the ring before the dump gives up."""
    pipe = tmp_path / "pipe.collapsed"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDWR)
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
    process = jvm(any_jdk, "Shapes", "deep", "2000")
    attach("start", "-i", "1ms", process.pid)
    cpu_ns = ask(process, "20", "cpu_ns")
    dump = spawn(any_jdk.tool("jcmd"), process.pid, "JVMTI.agent_load", AGENT, f'"dump,file={pipe}"')
    assert select.select([reader], [], [], 60)[0]
    cpu_ns += ask(process, "500", "cpu_ns")
    while dump.alive:
        if select.select([reader], [], [], 0.05)[0]:
            os.read(reader, 65536)
    os.close(reader)
    attach("stop", "-o", "summary,collapsed", "-f", tmp_path / "out.txt", process.pid)
    stacks = Result(tmp_path / "out.txt").stacks
    assert stacks.share("[lost]") > 0.3
    counted = stacks.holding("[lost]").total() + stacks.holding("Shapes.descend").total()
    assert counted * MILLISECOND == pytest.approx(cpu_ns, rel=0.15)


def test_code_from_before_the_attach_is_reported(jdk, jvm):
    # Its callers are compiled after about a second, and would take the loop with them into exact code.
    late = jvm(jdk, "Split", "600", flags=["-XX:CompileCommand=dontinline,Split::burn"])
    spend_cpu(late, 1)
    assert "without DebugNonSafepoints" in profile_busy(late, 0.3).summary
    late.kill()
    early = jvm(jdk, "Split", "600", flags=[agent()])
    spend_cpu(early, 0.5)
    result = profile_busy(early, 0.5, "-i", "1ms")
    assert result.stacks.share("[doubtful]") < 0.01
    assert "DebugNonSafepoints" not in result.summary and result.stacks.of_thread("main ").share("Split.mix") > 0.5


def test_a_loop_keeps_every_sample_once_whatever_befalls_its_files(any_jdk, jvm, tmp_path):
    """Periods within one second, a dump in between, and a folder that goes away for a while."""
    folder, away = tmp_path / "files", tmp_path / "away"
    folder.mkdir()
    process = jvm(any_jdk, "Shapes", "plain", flags=[agent("start,interval=1ms,loop=300ms,file=files/%t.collapsed")])
    cpu_ns = ask(process, "400", "cpu_ns")
    attach("dump", process.pid)
    attach("stop", process.pid)
    attach("resume", "-i", "1ms", "--loop", "300ms", "-f", folder / "%t.collapsed", process.pid)
    folder.rename(away)
    cpu_ns += ask(process, "700", "cpu_ns")
    away.rename(folder)
    cpu_ns += ask(process, "400", "cpu_ns")
    attach("stop", process.pid)
    counted = sum(Stacks.read(file).holding("Shapes.burn").total() for file in folder.glob("*.collapsed"))
    assert counted * MILLISECOND == pytest.approx(cpu_ns, rel=0.07)
    assert process.output.count("keeping the samples") == 1


def test_resumed_samples_follow_on_in_time(any_jdk, jvm):
    process = jvm(any_jdk, "Shapes", "plain")
    profile_shape(process, 100, "-i", "1ms")
    time.sleep(1)
    attach("resume", "-i", "1ms", process.pid)
    ask(process, "100", "cpu_ns")
    summary = attach("stop", "-o", "summary", process.pid).stdout
    duration, unit = re.search(r"Duration *: ([\d.]+) (m?s)", summary).groups()
    seconds = float(duration) / (1000 if unit == "ms" else 1)
    within = Stacks.parse(attach("dump", "--to", f"{seconds + 0.2:.2f}s", "-o", "collapsed", process.pid).stdout)
    assert within.holding("Shapes.burn").total() == approx_cpu_ms(200, rel=0.1)
