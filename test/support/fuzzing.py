"""Damaged files against our own parsers, under a memory cap. All but a PushlabError is a bug.

    python test/support/fuzzing.py                  a few seeded examples of each, by hypothesis
    python test/support/fuzzing.py bag --seconds 600    one target, guided by coverage, by atheris

The second needs `pip install atheris`. It saves a failing input as crash-*, which `--replay` runs.
"""

import argparse
import contextlib
import os
import random
import re
import resource
import signal
import sys
import tempfile
import warnings
from pathlib import Path

SPARE_BYTES = 600 << 20  # a chunk at its limit, and a copy of it
PATIENCE_S = 10
NUMBERS = (0, 1, 2, 127, 255, 2**15, 2**16 - 1, 2**28 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1)
WORDS = 'null true -1 0 9 0.5 1e400 -1e308 NaN 99999999999999999999 "" "x" [] {} [[1]] [1,2] "\n ;,'
WORD = re.compile(rb'"[^"]*"|\[[^\[\]]*\]|\{[^{}]*\}|[-\w.]+')


class Hang(BaseException):
    """No `except Exception` in a parser can hide it."""


def damaged(data, rng):
    """One fault, of a kind that a disk, a copy or another program makes."""
    at, number = rng.randrange(len(data) + 1), rng.choice(NUMBERS)
    kind, size = rng.randrange(10), rng.choice((1, 2, 4, 8))
    if kind < 3:
        return data[:at] + (number % 256**size).to_bytes(size, "little") + data[at + size :]
    if kind < 5:
        return data[:at] + bytes([rng.randrange(256)]) + data[at + 1 :]
    if kind < 8 and (word := WORD.search(data, at)):
        return data[: word.start()] + rng.choice(WORDS.split(" ")).encode() + data[word.end() :]
    return data[:at] if kind == 8 else data[:at] + data[rng.randrange(len(data) + 1) :]


def attempt(read, data, folder):
    """Return whether the input was read, and not refused."""
    from pushlab.errors import PushlabError

    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE_S)
    try:
        with tempfile.TemporaryDirectory(dir=folder) as own:
            read(data, Path(own))
        return True
    except PushlabError as error:
        while error := error.__cause__:
            assert not isinstance(error, MemoryError), "a huge allocation"
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def hang(*_):
    raise Hang


def cap_memory():
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_BYTES,) * 2)


def seeded(read, seeds, folder, examples):
    from hypothesis import given, settings
    from hypothesis import strategies as st

    outcomes = []

    @settings(max_examples=examples, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, 2**64))
    def check(seed):
        rng = random.Random(seed)
        data = rng.choice(seeds)
        for _ in range(rng.randint(1, 3)):
            data = damaged(data, rng)
        outcomes.append(attempt(read, data, folder))

    check()
    return f"{sum(outcomes)} read, {len(outcomes) - sum(outcomes)} refused"


def guided(read, seeds, folder, seconds):
    import atheris

    def mutate(data, max_size, seed):
        rng = random.Random(seed)
        return damaged(data, rng)[:max_size] if seed % 2 else atheris.Mutate(data, max_size)

    corpus = Path(tempfile.mkdtemp(dir=folder))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    options = [sys.argv[0], str(corpus), f"-max_total_time={seconds}", "-rss_limit_mb=0"]
    atheris.Setup(options, lambda data: attempt(read, data, folder), custom_mutator=mutate)
    atheris.Fuzz()


def watching_coverage():
    import atheris

    # numba cannot compile a kernel that has been instrumented.
    return atheris.instrument_imports(["pushlab", "rosbags"], ["pushlab.camera.depth_codecs"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="bag, recording, ros2, depth or table")
    parser.add_argument("--examples", type=int, default=120)
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--replay", type=Path)
    args = parser.parse_args()
    signal.signal(signal.SIGVTALRM, hang)
    warnings.simplefilter("ignore", RuntimeWarning)  # arithmetic on numbers that make no sense
    with tempfile.TemporaryDirectory() as folder:
        # A kernel that reads out of bounds then raises. Those that are cached would not.
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=folder)
        with watching_coverage() if args.seconds else contextlib.nullcontext():
            from fuzz_targets import TARGETS

            targets = {name: TARGETS[name] for name in args.targets or TARGETS}
            seeds = {name: make(Path(folder)) for name, (make, _) in targets.items()}
            for name, (_, read) in targets.items():  # which also loads what they need
                assert all(attempt(read, seed, folder) for seed in seeds[name])
        cap_memory()
        for name, (_, read) in targets.items():
            if args.replay:
                attempt(read, args.replay.read_bytes(), folder)
            elif args.seconds:
                guided(read, seeds[name], folder, args.seconds)
            else:
                print(f"{name}: {seeded(read, seeds[name], folder, args.examples)}")


if __name__ == "__main__":
    main()
