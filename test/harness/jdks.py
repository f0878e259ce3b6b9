"""The JDKs under test: the homes in $CPROF_JDKS, separated by colons, or else that of javac."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


class Jdk:
    def __init__(self, home):
        self.home = Path(home)
        self.java = self.tool("java")
        banner = subprocess.run([self.java, "-version"], capture_output=True, text=True, check=True).stderr
        self.version = int(re.search(r'version "(?:1\.)?(\d+)', banner).group(1))

    def tool(self, name):
        return self.home / "bin" / name

    def __repr__(self):
        return f"jdk{self.version}"


def need_virtual_threads(jdk):
    if jdk.version < 21:
        pytest.skip(f"JDK {jdk.version} has no virtual threads")


def _homes():
    listed = os.environ.get("CPROF_JDKS")
    return listed.split(":") if listed else [Path(shutil.which("javac")).resolve().parents[1]]


JDKS = sorted(map(Jdk, _homes()), key=lambda jdk: jdk.version)
# Without the second, the JVM reports cprof's fault handlers at a moment of its own, in the middle of other lines.
CHECKED_JNI = ["-Xcheck:jni", "-XX:+AllowUserSignalHandlers"]
