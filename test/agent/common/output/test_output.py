"""The files that cprof writes, as `go tool pprof` reads them."""
import gzip
import re

import pytest

from build_tree import REPORT
from harness.build import attach, run
from harness.made_profiles import write_stall
from harness.processes import wait_until
from harness.stacks import Stacks
from harness.tools import needs_go

pytestmark = needs_go

STACKS = """\
Split.main;Split.a_[j];Split.step_[i];Split.mix_[i] 60
Split.main;java/util/zip/Deflater.<init>_[0];std::vector<int>::at;page_fault_[k] 30
[main tid=7];[truncated];Split.b_[i];byte[]_[i] 10
"""


def pprof(*arguments):
    done = run("go", "tool", "pprof", *arguments)
    assert done.stderr == ""
    return done.stdout


def flat_values(*arguments):
    """The first column of -top, by the name in the last."""
    table = pprof("-top", *arguments).split("cum%\n")[1]
    return {row.split(None, 5)[5]: row.split()[0] for row in table.splitlines()}


@pytest.fixture
def converted(tmp_path):
    def convert(*options):
        run(REPORT, "-f", tmp_path / "out.pb", *options, "-", input=STACKS)
        return tmp_path / "out.pb"
    return convert


def test_pprof_shows_dotted_names_and_inlining(converted):
    assert flat_values(converted()) == {
        "Split.mix (inline)": "60", "Split.step (inline)": "0", "Split.a": "0", "Split.main": "0", "page_fault": "30",
        "std::vector<int>::at": "0", "java.util.zip.Deflater.<init>": "0", "byte[]": "10", "Split.b": "0",
        "[truncated]": "0", "[main tid=7]": "0"}


def test_kinds_of_frame_survive_pprof(converted):
    expected = STACKS.replace("Split.b_[i]", "Split.b_[j]")  # what it was inlined into was cut off
    assert Stacks.parse(run(REPORT, "-a", "-o", "collapsed", converted()).stdout) == Stacks.parse(expected)


def test_pprof_without_samples_is_valid(converted):
    path = converted("-I", "nothing")
    assert b"samples" in gzip.decompress(path.read_bytes())
    assert flat_values(path) == {}


def test_pprof_reads_a_difference_as_its_own_diff_base(tmp_path):
    (tmp_path / "old").write_text("main;gone 20\nmain;same 20\n")
    run(REPORT, "-f", tmp_path / "diff.pb", "--base", tmp_path / "old", "-", input="main;new 70\nmain;same 20\n")
    assert flat_values(tmp_path / "diff.pb") == {"new": "70", "gone": "-20", "main": "0"}
    assert "of 40 total" in pprof("-top", tmp_path / "diff.pb")


def test_timeline_keeps_slices_and_labels_for_later(tmp_path):
    stall, kept, merged = write_stall(tmp_path / "in.pb.gz"), tmp_path / "kept.pb", tmp_path / "merged.pb"
    run(REPORT, "--timeline", "-f", kept, stall)
    run(REPORT, "-f", merged, stall)
    assert flat_values("-tagfocus=state=blocked", kept)["Cache.get"] == "1.20s"
    assert "slice:[7100000000 nanoseconds] slice_width:[100000000 nanoseconds]" in pprof("-raw", kept)
    assert "slice" not in pprof("-raw", merged)
    assert run(REPORT, "-o", "collapsed", "--from", "7s", "--to", "7.3s", "--label", "state=running",
               kept).stdout == "Thread.run;Cache.reload 30\n"


def test_a_real_profile_can_be_renamed_after_the_run(jdk, jvm, tmp_path):
    target, saved = jvm(jdk, "Awkward", 60), tmp_path / "real.pb"

    def collapsed(*options):
        return Stacks.parse(run(REPORT, "-o", "collapsed", *options, saved).stdout)

    def lambdas(stacks):
        return {name for frames in stacks for name in frames if name.startswith("Awkward$$Lambda")}

    def has_enough():
        attach("dump", "-f", saved, target.pid)
        return lambdas(stacks := collapsed()) and stacks.holding("Awkward.main", "deflate")

    attach("start", "-i", "1ms", target.pid)
    wait_until(has_enough, "samples in a lambda and in zlib")
    assert "Awkward.main" in flat_values("-nodefraction=0", saved)
    assert all(re.search(r"\d", name) for name in lambdas(collapsed()))
    assert lambdas(collapsed("-n")) == {"Awkward$$Lambda.applyAsLong"}
    renamed = collapsed("-t", "-g", "-l", "--dot")
    assert renamed.total() == collapsed().total()
    assert renamed.of_thread("main tid=").holding("Awkward.main([Ljava/lang/String|)V")
    assert any(re.fullmatch(r"lib[\w.]+`Java_java_util_zip_Deflater\w+", name)
               for frames in renamed for name in frames)
