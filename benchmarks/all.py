"""Every benchmark, one after another: the tables of docs/results.md. Options are passed on."""

import subprocess
import sys
from pathlib import Path

ORDER = """tracking shape_tracking live arm simulation cameras training storage outcome suggesting
push_t steering adapting classification"""


def main() -> int:
    failed = False
    for name in ORDER.split():
        print(f"\n## {name}\n", flush=True)
        script = Path(__file__).with_name(f"{name}.py")
        failed |= subprocess.call([sys.executable, str(script), *sys.argv[1:]]) != 0
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
