"""A JVMTI environment slows virtual threads down for good, so cprof makes one only for what needs it."""
import re
import signal

import pytest

from build_tree import HELPERS
from harness.build import agent, attach
from harness.jdks import CHECKED_JNI, need_virtual_threads
from harness.launching import collapsed
from harness.sampling import approx_cpu_ms, ask, assert_short_threads_are_counted, profile, profile_shape
from harness.stacks import Stacks
from harness.tools import needs_strace

WATCH = HELPERS / "libenvironment_watch.so"
ASKED = "JVMTI was asked for"


@pytest.fixture
def watched(jdk, jvm):
    need_virtual_threads(jdk)
    return lambda *arguments, flags=(): jvm(jdk, *arguments, flags=[f"-agentpath:{WATCH}", *flags])


def test_only_the_events_that_need_an_environment_make_one(watched):
    process = watched("Mixed", 2, flags=[agent(), *CHECKED_JNI])
    attach("-d", "300ms", "--walker", "vm", "-e", "cpu,wall,nativemem,nativelock,pause", "-o", "summary", process.pid)
    attach("list", process.pid)
    assert ASKED not in process.output
    assert collapsed("-d", "300ms", "-e", "alloc", process.pid).holding("Mixed.serve")
    assert process.output.count(ASKED) == 1 and "WARNING in native" not in process.output


def test_the_default_walker_makes_none_once_there_are_virtual_threads(watched):
    process = watched("Swarm")
    assert collapsed("-d", "300ms", "-i", "1ms", process.pid).holding("java/lang/VirtualThread.run")
    assert ASKED not in process.output
    attach("-d", "10ms", "--walker", "agct", "-o", "summary", process.pid)
    assert ASKED in process.output


def test_short_threads_are_counted_under_their_names(watched):
    process = watched("Shapes", "short")
    result = profile_shape(process, 1000, "--walker", "vm", "-i", "1ms")
    assert_short_threads_are_counted(result)
    assert ASKED not in process.output and not result.stacks.holding("run_launched", "thread_native_entry")


def test_threads_that_attach_are_counted_under_their_names(watched):
    process = watched("Guest", WATCH, flags=CHECKED_JNI)
    result = profile(process, lambda: ask(process, "visitors 600", "visitors"), "--walker", "vm", "-i", "1ms")
    assert result.stacks.of_thread("a visitor with a long name").total() == pytest.approx(570, rel=0.2)
    assert ASKED not in process.output and "WARNING in native" not in process.output


@pytest.mark.parametrize("loaded, ending",
                         [("at start-up", "return"), ("at start-up", "sigterm"), ("by attach", "exit")])
def test_the_file_is_written_at_exit(watched, tmp_path, loaded, ending):
    # The log is flushed from within the JVM, before the flush that tells of its start.
    at_start_up = ["-Xlog:gc,os+thread", agent("start,walker=vm,interval=1ms,threads,file=out.collapsed")]
    process = watched("Shapes", "plain", flags=at_start_up if loaded == "at start-up" else [])
    if loaded == "by attach":
        attach("start", "--walker", "vm", "-i", "1ms", "-t", "-f", tmp_path / "out.collapsed", process.pid)
    cpu_ns = ask(process, "300", "cpu_ns")
    if ending == "sigterm":
        process.signal(signal.SIGTERM)
    else:
        process.tell("-3" if ending == "exit" else "end")
    assert ASKED not in process.wait({"return": 0, "exit": 3, "sigterm": 143}[ending])
    main = Stacks.read(tmp_path / "out.collapsed").of_thread("main ")
    assert main.holding("Shapes.main", "Shapes.burn").total() == approx_cpu_ms(cpu_ns / 1e6, rel=0.07)


def test_the_routines_that_share_a_blob_have_their_own_names(jdk, jvm):
    process = jvm(jdk, "Shapes", "copy")
    copying = profile_shape(process, 500, "-i", "1ms").stacks.holding("Shapes.copy")
    assert copying.where(lambda frames: any("byte" in name and "arraycopy" in name for name in frames)), copying


@needs_strace
def test_an_attach_and_the_naming_of_stubs_cause_no_fault(jdk, jvm, tmp_path):
    """The guard is no help at a moment when a library has reset SIGSEGV."""
    process = jvm(jdk, "Awkward", 600, prefix=["strace", "-D", "-f", "--seccomp-bpf", "-e", "trace=prctl",
                                               "-e", "signal=SEGV,BUS", "-o", tmp_path / "trace"])
    stacks = collapsed("-d", 2, "-i", "1ms", "--walker", "vm", process.pid)
    assert stacks.where(lambda frames: any("arraycopy" in name for name in frames)), stacks
    trace = (tmp_path / "trace").read_text()
    agents_thread = re.findall(r'^(\d+) +prctl\(PR_SET_NAME, "cprof"', trace, re.MULTILINE)[0]
    assert not re.findall(rf"^{agents_thread} +--- SIG.*", trace, re.MULTILINE)
