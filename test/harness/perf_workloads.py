"""The workloads of the tests with perf."""
import re

EXACT_SCOPES = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
BURN_ON_ITS_OWN = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Split::burn"]
# Only the phases are compiled, and each waits for the compiler, however busy the machine is. In a small
# code cache, JDK 8 to 17 soon sweep away what has been unloaded.
PHASE_FLAGS = ["-Xbatch", "-XX:+UseSerialGC", "-Xmx32m", "-XX:CompileCommand=quiet",
               "-XX:CompileCommand=compileonly,*::applyAsLong", "-XX:ReservedCodeCacheSize=4m",
               "-XX:+IgnoreUnrecognizedVMOptions", "-XX:SweeperThreshold=0.01"]


def warm_split(jvm, jdk, flags=(), **options):
    """Split, once its hot loop runs in the code that it will keep."""
    split = jvm(jdk, "Split", 600, flags=[*BURN_ON_ITS_OWN, "-XX:-TieredCompilation", "-XX:+PrintCompilation", *flags],
                ready="ready", **options)
    for method in "burn", "ten":
        split.expect(rf"\d +Split::{method} \(")
    return split


def run_phase(program, name, milliseconds=50):
    """Has Phases run a class of this name, and returns when that began and ended, in seconds of CLOCK_MONOTONIC."""
    count = len(re.findall("^done", program.output, re.MULTILINE))
    program.tell(f"{milliseconds} {name}")
    return tuple(int(ns) / 1e9 for ns in program.expect(rf"^done {count + 1} (\d+) (\d+)\n").groups())
