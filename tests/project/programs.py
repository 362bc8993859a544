"""Running Python as a process of its own."""

import os
import subprocess
import sys


def python(folder, *arguments, program=sys.executable, **env):
    done = subprocess.run([program, *arguments], cwd=folder, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-2000:]
    return done.stdout
