"""cprof.jar as a library: control from code, and labels."""
import platform
import re

import pytest

from build_tree import HELPERS, JAR, ROOT
from harness.build import agent, attach, run
from harness.jdks import CHECKED_JNI, JDKS, need_virtual_threads
from harness.labelled import figures, labelled_samples
from harness.launching import agent_copies, refusal
from harness.processes import wait_until
from harness.reports import assert_labels_of_the_example, go_pprof, stacks_of
from harness.sampling import needs_perf_events
from harness.stacks import Stacks

CLASSPATH = (JAR, HELPERS / "api-classes")
OWN_LABELS = {"thread", "tid", "state", "bytes"}
USER = "Zo\u00eb \u4e16\U0001f600"
NESTED = {"outer": {"endpoint": "/orders"}, "inner": {"endpoint": "/orders", "user": USER},
          "replaced": {"endpoint": "/stock", "user": USER}, "hidden": {"user": USER},
          "restored": {"endpoint": "/orders"}, "otherThread": {},
          "tooLong": {"endpoint": "/orders", "query": "[overflow]"}, "tooMany": {"labels": "[overflow]"},
          "afterDisorder": {"c": "3", "d": "4"}, "unlabelled": {}}


class Remote:
    def __init__(self, process):
        self.process, self.count = process, 0

    def call(self, *words, outcome="ok"):
        self.process.tell("\t".join(map(str, words)))
        answer = self.process.expect(rf"^{self.count} (\w+) (.*)\$$")
        self.count += 1
        assert answer[1] == outcome, answer[2]
        return answer[2].replace("\t", "\n")

    def refusal(self, *words):
        return self.call(*words, outcome="refused")


def task_labels(sample):
    return {key: value for key, value in sample.labels.items() if key not in OWN_LABELS}


def all_events(jdk):
    """The agent's flag, and the files that it writes."""
    events = {"cpu": "event=cpu,interval=1ms", "wall": "wall=2ms"}
    if jdk.version >= 11:
        events["alloc"] = "alloc=128k"
    return agent(f"start,{','.join(events.values())},file=%e.pb.gz"), [f"{event}.pb.gz" for event in events]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    manual = (ROOT / "docs/java-api.md").read_text(encoding="utf-8")
    (folder / "Shop.java").write_text(re.search(r"```java\n(import .*?)```", manual, re.DOTALL)[1])
    run(JDKS[0].tool("javac"), "-cp", JAR, folder / "Shop.java")
    return folder


def test_the_example_in_the_manual_runs_with_the_jar_alone(jdk, example, tmp_path):
    (tmp_path / "tmp").mkdir()
    run(jdk.java, "-Djava.io.tmpdir=tmp", "-cp", f"{JAR}:{example}", "Shop", cwd=tmp_path)
    chosen = go_pprof("-top", "-tagfocus=endpoint=/search", tmp_path / "shop.pb.gz")
    assert "Shop.search" in chosen and "Shop.checkOut" not in chosen
    assert_labels_of_the_example(tmp_path / "shop.pb.gz")
    assert not list((tmp_path / "tmp").iterdir())


def test_everything_public_has_javadoc(tmp_path):
    run(JDKS[-1].tool("javac"), "-Xdoclint:all/protected", "-Werror", "-J-XX:TieredStopAtLevel=1", "-d", tmp_path,
        *(ROOT / "java/src/cprof").iterdir())


def test_start_dump_stop_and_their_errors(jvm, any_jdk, tmp_path):
    remote = Remote(jvm(any_jdk, "Remote", classpath=CLASSPATH, flags=CHECKED_JNI))
    assert "no profile is running" in remote.refusal("stop")
    assert "intervall" in remote.refusal("start", "intervall=1ms")
    assert "unknown event 'bogus'" in remote.refusal("start", "event=bogus")
    assert "not running" in remote.call("status")
    remote.call("start", "interval=2ms")
    assert "already running" in remote.refusal("start", "")
    assert "started by the Java API" in refusal("start", remote.process.pid)
    remote.call("work", "first")
    remote.call("dump", "one, two.collapsed", "total")
    first = Stacks.read(tmp_path / "one, two.collapsed").holding("Tasks.burn").total()
    assert first > 0.18e9
    assert "/proc/none" in remote.refusal("stopTo", "/proc/none/out.html")
    remote.call("resume", "interval=2ms")
    remote.call("work", "second")
    assert "Tasks.spin" in remote.call("stop")
    assert Stacks.parse(remote.call("dumpText", "collapsed,total")).holding("Tasks.burn").total() > first + 0.18e9
    assert len(agent_copies(remote.process.pid)) == 1
    assert "WARNING in native method" not in remote.process.output


@pytest.mark.parametrize("loaded", ["at start-up", "by attach"])
def test_an_agent_that_is_loaded_already_is_used(jvm, jdk, tmp_path, loaded):
    flags = [agent("start,interval=2ms")] if loaded == "at start-up" else []
    remote = Remote(jvm(jdk, "Remote", classpath=CLASSPATH, flags=flags))
    if not flags:
        attach("start", "-i", "2ms", remote.process.pid)
    remote.call("work", "late")
    remote.call("stopTo", "out.pb.gz")
    assert stacks_of("--total", "--label", "job=late", tmp_path / "out.pb.gz").total() > 0.18e9
    assert len(agent_copies(remote.process.pid)) == 1


def test_a_profile_from_outside_sees_labels_that_were_set_before(jvm, any_jdk, tmp_path):
    tasks = jvm(any_jdk, "Tasks", "await", classpath=CLASSPATH)
    attach("-e", "wall", "-i", "10ms", "-d", "200ms", "-f", tmp_path / "out.pb.gz", tasks.pid)
    labelled = stacks_of("--label", "job=early", tmp_path / "out.pb.gz")
    assert labelled.total() >= 15 and labelled.share("Tasks.await") == 1


def test_a_second_copy_of_the_agent_shares_the_labels_of_the_first(jvm, any_jdk, tmp_path):
    tasks = jvm(any_jdk, "Tasks", "await", classpath=CLASSPATH)
    run(any_jdk.tool("jcmd"), tasks.pid, "JVMTI.agent_load", JAR.with_name("libcprof.so"),
        '"start,event=wall,interval=1ms"')
    assert len(agent_copies(tasks.pid)) == 2
    wait_until(lambda: " 0 samples" not in attach("status", tasks.pid).stdout, "a sample")
    attach("stop", "-f", tmp_path / "out.pb.gz", tasks.pid)
    assert stacks_of("--label", "job=early", tmp_path / "out.pb.gz").share("Tasks.await") == 1


def test_labels_nest_and_tag_every_event(jvm, jdk, tmp_path):
    flag, files = all_events(jdk)
    assert "Error" not in jvm(jdk, "Tasks", "nest", classpath=CLASSPATH, flags=[flag], ready=None).wait()
    for file in files:
        samples = labelled_samples(tmp_path / file)
        for method, labels in NESTED.items():
            seen = [task_labels(sample) for sample in samples if f"Tasks.{method}" in sample.frames]
            assert seen and all(each == labels for each in seen), (file, method, seen)


@pytest.mark.parametrize("options, least", [("event=lock", 0.015e9), ("event=nativemem", 8e6),
                                            ("event=nativemem,live", 8e6), ("event=alloc,live", 8e6)])
def test_labels_tag_locks_native_memory_and_what_is_live(jvm, tmp_path, options, least):
    flags = [agent(f"start,{options},file=out.pb.gz")]
    jvm(JDKS[-1], "Tasks", "contend", classpath=CLASSPATH, flags=flags, ready=None).wait()
    assert stacks_of("--total", "--label", "job=kept", tmp_path / "out.pb.gz").total() > least


def assert_each_task_has_its_own(path, unlabelled_share=0.0):
    samples = labelled_samples(path)
    for method, colour, remainder in ("plain", None, 0), ("red", "red", 1), ("green", "green", 2):
        own = [sample for sample in samples if f"Tasks.{method}" in sample.frames]
        labelled = [sample for sample in own if task_labels(sample)]
        assert own and all(sample.labels["colour"] == colour and int(sample.labels["trace"]) % 3 == remainder
                           for sample in labelled), (path, method)
        assert not colour or len(labelled) >= len(own) * (1 - unlabelled_share), (path, method)


def test_tasks_of_a_pool_keep_their_own_labels(jvm, any_jdk, tmp_path):
    flag, files = all_events(any_jdk)
    jvm(any_jdk, "Tasks", "pool", classpath=CLASSPATH, flags=[flag], ready=None).wait()
    for file in files:
        assert_each_task_has_its_own(tmp_path / file)


@pytest.mark.parametrize("collector", ["G1", "Z"])
def test_labels_follow_virtual_threads(jvm, jdk, tmp_path, collector):
    need_virtual_threads(jdk)
    flag, files = all_events(jdk)
    flags = [flag, f"-XX:+Use{collector}GC", "-Xmx128m"]
    jvm(jdk, "Tasks", "virtual", classpath=CLASSPATH, flags=flags, ready=None).wait()
    for file in files:
        # While it is being mounted or unmounted, a virtual thread's frames are there but it is not the current thread.
        assert_each_task_has_its_own(tmp_path / file, unlabelled_share=0.25)


def test_a_thread_that_ends_gives_its_place_in_the_table_back(jvm, any_jdk):
    assert figures(jvm(any_jdk, "Tasks", "forget", classpath=CLASSPATH, ready=None).wait())["overflows"] == 0


def test_labels_that_come_again_and_again_keep_their_text(jvm, any_jdk, tmp_path):
    flags = [agent("start,interval=1ms,file=out.pb.gz")]
    jvm(any_jdk, "Tasks", "repeat", classpath=CLASSPATH, flags=flags, ready=None).wait()
    samples = labelled_samples(tmp_path / "out.pb.gz")
    for method, labels in {"first": {"k": "a-z"}, "second": {"k": "b-z", "user": "Zo\u00eb " * 9},
                           "third": {"other": "a-z"}}.items():
        seen = [task_labels(sample) for sample in samples if f"Tasks.{method}" in sample.frames]
        assert seen and all(each == labels for each in seen), (method, seen)


def test_too_many_labelled_threads_are_counted(jvm):
    need_virtual_threads(JDKS[-1])
    output = jvm(JDKS[-1], "Tasks", "crowd", classpath=CLASSPATH, ready=None).wait()
    assert 40_000 - 32_768 <= figures(output)["overflows"] < 12_000 and figures(output)["later"] == 0
    assert output.count("too many threads have labels") == 1


@needs_perf_events  # timers give too few samples to fill the profile
def test_values_that_never_repeat_overflow_visibly(jvm, any_jdk, tmp_path):
    flags = [agent("start,interval=500us,memlimit=256k,file=out.pb.gz")]
    jvm(any_jdk, "Tasks", "flood", classpath=CLASSPATH, flags=flags, ready=None).wait()
    samples = labelled_samples(tmp_path / "out.pb.gz")
    assert 10 < sum("trace" in sample.labels for sample in samples) < 1000
    assert any(sample.labels.get("thread") == "[overflow]" and "Tasks.flood" in sample.frames for sample in samples)


def test_without_an_agent_labels_do_nothing_and_control_throws(jvm, any_jdk):
    remote = Remote(jvm(any_jdk, "Remote", classpath=CLASSPATH, flags=["-Dos.arch=riscv64"]))
    remote.call("work", "anything")
    assert f"cprof runs on Linux on {platform.machine()}, not Linux on riscv64" in remote.refusal("start", "")
    assert remote.process.output.count("cprof: labels are off") == 1
