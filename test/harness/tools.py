"""Marks for tests that need a program which may be missing."""
import shutil

import pytest

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
