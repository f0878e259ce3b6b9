"""Stacks are whole, and hold the frames that were there."""
import os
import re

import pytest

from build_tree import CHAOS_AGENT, CLASSES
from harness.build import agent, run
from harness.margins import most_by_chance
from harness.sampling import (GUEST, H2, Result, ask, is_broken, perf_sees_the_kernel, profile, profile_busy,
                              profile_densely, profile_shape)
from harness.tools import needs_go, needs_strace

# C1 does not record what it inlines, and a busy machine may leave a method with it for a second.
C2_AT_ONCE = ["-XX:-TieredCompilation", "-Xbatch"]
both_walkers = pytest.mark.parametrize("walker", ["agct", "vm"])


def assert_share_at_most(result, part, whole, share):
    assert whole.total() > 1000, whole
    assert part.total() <= result.step * most_by_chance(whole.total() * share / result.step), part


def assert_reaches_main(result, main, missing_share):
    """Returns the main thread's samples. The time that no timer saw has no stack to judge."""
    of_main = result.stacks.of_thread("main ")
    walked = of_main.where(lambda frames: frames[1] != "[lost]") if result.is_on_timers else of_main
    assert_share_at_most(result, walked.where(lambda frames: frames[1] != main or is_broken(frames)), walked,
                         missing_share)
    return of_main


@pytest.mark.parametrize("workload", [pytest.param("Awkward", marks=pytest.mark.smoke), "Compile", "Sql"])
def test_stacks_reach_main(jdk, jvm, workload):
    if workload == "Sql" and jdk.version < 11:
        pytest.skip(f"JDK {jdk.version} cannot run this H2")
    if workload == "Sql" and not H2.exists():
        pytest.skip("libh2-java is not installed")
    process = jvm(jdk, workload, "600", classpath=[CLASSES, H2] if workload == "Sql" else [CLASSES])
    if workload == "Awkward":
        process.expect("^warm", timeout=120)  # under emulation, its first round alone can outlast a profile

    def thrown(stacks):
        return stacks.holding("Awkward.fall", "java/lang/Throwable.fillInStackTrace")

    def has_every_case(stacks):
        return workload != "Awkward" or (
            thrown(stacks) and stacks.holding("Awkward.main", "Awkward.jni", "deflate").total() > 100)

    for walker in "agct", "vm":
        result = profile_densely(process, 1.5 if workload == "Awkward" else 2.5, 500, "--walker", walker,
                                 until=has_every_case)
        of_main = assert_reaches_main(result, f"{workload}.main", 0.001)
        assert not result.stacks.holding("[unloaded]")
        if workload == "Awkward":
            assert of_main.holding("deflate").share("Awkward.main", "Awkward.jni", "deflate") > 0.98
            assert {frames.count("Awkward.fall") for frames in thrown(of_main)} == {21}


def leave_interpreted(*steps):
    return ["-XX:CompileCommand=quiet", *(f"-XX:CompileCommand=exclude,Chain*::step{step}" for step in steps)]


CHAIN_MODES = {
    "inlined": [],
    "c2": ["-XX:-Inline", "-XX:-TieredCompilation"],
    "c1": ["-XX:-Inline", "-XX:TieredStopAtLevel=1"],
    "odd-interpreted": ["-XX:-Inline", *leave_interpreted(1, 3, 5, 7)],
    "even-interpreted": ["-XX:-Inline", "-XX:+PreserveFramePointer", *leave_interpreted(2, 4, 6, 8)],
}


@pytest.mark.parametrize("mode", CHAIN_MODES)
def test_no_frame_is_missing_or_invented(jdk, jvm, mode):
    process = jvm(jdk, "Chain", "600", flags=[agent(), *CHAIN_MODES[mode]])

    def is_wrong(frames):
        steps = [int(frame[-1]) for frame in frames if re.search(r"\.step\d$", frame)]
        return frames[1] == "Chain.main" and steps != list(range(1, len(steps) + 1))

    for walker in "agct", "vm":
        result = profile_densely(process, 0.6, 100, "--walker", walker,
                                 until=lambda stacks: stacks.holding("Chain.step8").total() > 10)
        assert not assert_reaches_main(result, "Chain.main", 0.003).where(is_wrong)


def test_the_walkers_agree(jdk, jvm):
    result = profile_busy(jvm(jdk, "Compile", "600"), 2 if perf_sees_the_kernel() else 16, "-i", "200us",
                          "--walker", "compare")
    compared = result.number(r"compared on (\d+)")
    assert compared > 1000
    assert result.number(r"(\d+) differ in methods") + result.number(r"(\d+) in bytecodes") <= most_by_chance(
        compared / 1000)


def test_annotations_mark_tiers_and_inlining(jdk, jvm, tmp_path):
    flags = [
        agent("start,interval=1ms,ann,collapsed,file=out.txt"),
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=exclude,Split::main",
        "-XX:CompileCommand=dontinline,Split::burn",
    ]
    for more, leaf in ([], "Split.burn_[j];Split.mix_[i]"), (["-XX:TieredStopAtLevel=1"], "Split.burn_[1]"):
        jvm(jdk, "Split", "0.7", flags=flags + more).wait()
        pattern = rf"^Split\.main_\[0\];Split\.sixty_\[.\];{re.escape(leaf)} \d+$"
        assert re.search(pattern, (tmp_path / "out.txt").read_text(), re.MULTILINE)


@needs_go
def test_pprof_shows_inlined_callees(any_jdk, jvm, tmp_path):
    jvm(any_jdk, "Split", "1", flags=[agent("start,walker=vm,file=out.pb"), *C2_AT_ONCE]).wait()
    assert re.search(
        r"Split\.mix \((partial-)?inline\)", run("go", "tool", "pprof", "-top", tmp_path / "out.pb").stdout
    )


@both_walkers
def test_native_frames_of_a_library_loaded_later(jdk, jvm, walker):
    process = jvm(jdk, "Guest", GUEST)

    def work():
        return [ask(process, f"{command} 250", command) for command in ("burn", "up", "odd", "thread")]

    result = profile(process, work, "-i", "1ms", "--walker", walker)
    assert result.answer == [0] * 4

    def count(*frames):
        return result.stacks.where(lambda stack: ";".join(frames) in ";".join(stack)).total()

    down = "Guest.main", "Guest.run", "Java_Guest_run"
    assert count(*down, "guest_burn") > 150
    assert result.stacks.holding(*down, "guest_call_up", "Guest.up", "Shapes.burn").total() > 200
    assert count(*down, "guest_odd_code", "guest_bare") > 90
    assert count("Guest.main", "Guest.run", "[broken:native]", "guest_liar") > 90
    assert count("guest_thread", "guest_burn") > 50


def test_methods_of_unloaded_classes_keep_their_names(jdk, jvm):
    process = jvm(jdk, "Churn", "600", flags=["-XX:ReservedCodeCacheSize=8m"])
    for walker in "agct", "vm":
        stacks = profile_busy(process, 1, "-i", "200us", "--walker", walker).stacks.of_thread("worker")
        named = stacks.holding("Churn$Payload.applyAsLong").total()
        assert named > 200 and named >= 0.95 * (named + stacks.holding("[unloaded]").total())


@needs_strace
@pytest.mark.parametrize("options, is_random", [("interval=200us", False), ("event=nativemem", False),
                                                ("event=holder,interval=20ms", True)])
def test_names_are_read_every_20_ms_unless_the_agents_thread_samples(any_jdk, jvm, tmp_path, options, is_random):
    process = jvm(any_jdk, "Churn", 2, flags=[agent(f"start,{options},file=out.pb")],
                  prefix=["strace", "-f", "--seccomp-bpf", "-e", "trace=ppoll", "-o", tmp_path / "trace"])
    process.wait()
    waits_ns = [int(ns) for ns in re.findall(r"tv_sec=0, tv_nsec=(\d+)", (tmp_path / "trace").read_text())]
    assert len(waits_ns) > 20
    assert (max(waits_ns) > 20_000_000) == is_random, waits_ns


@both_walkers
def test_too_deep_a_stack_is_marked(any_jdk, jvm, walker):
    process = jvm(any_jdk, "Shapes", "deep", "300")
    whole = profile_shape(process, 200, "-i", "1ms", "--walker", walker).stacks.holding("Shapes.spin")
    assert {(frames[1], frames.count("Shapes.descend")) for frames in whole} == {("java/lang/Thread.run", 301)}
    cut = profile_shape(process, 200, "-i", "1ms", "-j", "100", "--walker", walker).stacks.holding("Shapes.spin")
    assert {(frames[1], len(frames)) for frames in cut} == {("[truncated]", 102)}


@both_walkers
def test_the_deepest_stack_at_the_shortest_interval_leaves_time_to_run(any_jdk, jvm, walker):
    process = jvm(any_jdk, "Shapes", "deep", "16000")
    result = profile_shape(process, 200, "-i", "100us", "-j", "16384", "--walker", walker)
    counted = result.stacks.of_thread("worker").total() + result.stacks.holding("[lost]").total()
    assert counted * 100_000 == pytest.approx(result.answer, rel=0.15)


@pytest.mark.parametrize("flags", ["-XX:+UseG1GC", "-XX:+UseSerialGC -XX:-UseCompressedOops -Xint", "-XX:+UseZGC"])
def test_virtual_threads_have_their_frozen_frames(jdk, jvm, flags):
    if jdk.version < 21:
        pytest.skip(f"JDK {jdk.version} has no virtual threads")
    process = jvm(jdk, "Shapes", "virtual", "100", flags=flags.split())
    for walker in "agct", "vm":
        stacks = profile_shape(process, 600, "-i", "500us", "--walker", walker).stacks.holding("Shapes.yielding")
        whole = stacks.where(lambda frames: frames[1] != "[truncated]" and not is_broken(frames))
        assert {frames.count("Shapes.descend") for frames in whole} == {101}
        assert whole.share("java/util/concurrent/ForkJoinWorkerThread.run", "java/lang/VirtualThread.run") == 1
        assert whole.total() > 0.9 * stacks.total()


@pytest.mark.smoke
def test_virtual_threads_that_resume_all_the_time_are_whole(jdk, jvm):
    if jdk.version < 21:
        pytest.skip(f"JDK {jdk.version} has no virtual threads")
    process = jvm(jdk, "Shapes", "resuming", "30")
    ask(process, "100", "cpu_ns")  # loads the classes
    process.tell("600000")

    def has_a_thaw(stacks):
        return stacks.holding("jdk/internal/vm/Continuation.run").where(lambda frames: "thaw" in str(frames).lower())

    for walker in "agct", "vm":
        result = profile_densely(process, 1, 200, "--walker", walker, until=has_a_thaw)
        stacks = result.stacks.of_thread("ForkJoinPool")
        cut = stacks.where(lambda frames: frames[1] == "[truncated]" or is_broken(frames))
        assert_share_at_most(result, cut, stacks, 0.001)


@pytest.mark.smoke
def test_downcalls_and_upcalls_are_walked_through(jdk, jvm):
    if jdk.version < 21:
        pytest.skip(f"JDK {jdk.version} has no foreign function API")
    process = jvm(jdk, "Upcall", flags=[agent()])
    for walker in "agct", "vm":
        result = profile_densely(process, 1, 200, "--walker", walker,
                                 until=lambda stacks: stacks.holding("Upcall.sort", "Upcall.compare").total() > 500)
        called_back = assert_reaches_main(result, "Upcall.main", 0.001).holding("Upcall.sort", "Upcall.compare")
        assert called_back.where(lambda frames: "qsort" in ";".join(frames)).total() > 0.95 * called_back.total()


def test_a_getter_is_not_blamed_for_the_loops_of_another_method(jdk, jvm):
    process = jvm(jdk, "Blame", "600", flags=[agent(), "-XX:+UseParallelGC", "-XX:+PrintCompilation"], ready="ready")
    process.expect(r" 4 +Blame::handle \(")
    for walker in "agct", "vm":
        result = profile_busy(process, 1, "-i", "1ms", "--walker", walker)
        of_main = result.stacks.of_thread("main ")
        assert of_main.share("Blame.validate") < 0.2
        doubtful = result.stacks.holding("[doubtful]").total()
        assert not doubtful or result.number(r"\[doubtful\] *: (\d+)") == doubtful
        assert doubtful + of_main.holding("Blame.price").total() > 0.6 * of_main.total()


def test_frozen_frames_that_cannot_be_read_are_marked(jdk, jvm, tmp_path):
    if jdk.version < 21:
        pytest.skip(f"JDK {jdk.version} has no virtual threads")
    stacks = run_with_hidden_field(jdk, jvm, tmp_path, "Klass::_layout_helper", "virtual").stacks.holding("Shapes.spin")
    cut = stacks.where(lambda frames: frames.count("Shapes.descend") != 101)
    assert cut.total() > 100 and all(frames[0] == "[truncated]" or is_broken(frames) for frames in cut)


def run_with_hidden_field(jdk, jvm, tmp_path, field, shape):
    process = jvm(
        jdk,
        "Shapes",
        shape,
        "100",
        env={**os.environ, "CPROF_CHAOS_HIDE": field},
        flags=[f"-agentpath:{CHAOS_AGENT}=start,interval=1ms,walker=vm,summary,collapsed,file=out.txt"],
    )
    ask(process, "500", "cpu_ns")
    process.tell("end")
    process.wait()
    return Result(tmp_path / "out.txt")


def test_on_an_unknown_jvm_the_walker_is_disabled(jdk, jvm, tmp_path):
    result = run_with_hidden_field(jdk, jvm, tmp_path, "PcDesc::_pc_offset", "plain")
    assert re.search("PcDesc::_pc_offset.*own walker is disabled", result.summary)
    whole = result.stacks.holding("Shapes.main", "Shapes.burn", "Shapes.spin").total()
    assert whole > 400 and whole > 0.5 * result.stacks.holding("Shapes.main").total()


def test_without_the_code_cache_there_are_no_java_frames_and_no_crash(any_jdk, jvm, tmp_path):
    result = run_with_hidden_field(any_jdk, jvm, tmp_path, "CodeHeap::_segmap", "plain")
    assert "there are no Java frames" in result.summary
    assert result.stacks.where(is_broken).total() > 400


def test_a_jvm_on_which_async_get_call_trace_gives_up_at_once(jdk, jvm):
    if jdk.version > 8:
        pytest.skip(f"JDK {jdk.version} refuses a negative MaxJavaStackTraceDepth")
    result = profile_shape(jvm(jdk, "Shapes", "deep", "10", flags=["-XX:MaxJavaStackTraceDepth=-1"]), 200, "-i", "1ms")
    assert {frames.count("Shapes.descend") for frames in result.stacks.holding("Shapes.spin")} == {11}
