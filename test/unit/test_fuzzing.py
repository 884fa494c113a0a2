"""A quick, seeded run of test/support/fuzzing.py, which says how to run it for longer."""

import os
import re
import subprocess
import sys
from pathlib import Path


def test_damaged_files_give_a_result_or_one_clear_error(tmp_path):
    script = Path(__file__).parents[1] / "support" / "fuzzing.py"
    paths = [str(Path(each).resolve()) for each in sys.path]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    pipes = {"capture_output": True, "text": True, "errors": "replace"}
    done = subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, **pipes)
    assert done.returncode == 0, done.stderr
    counts = re.findall(r"(\d+) read, (\d+) refused", done.stdout)
    assert len(counts) == 5
    assert all(int(read) and int(refused) for read, refused in counts)
