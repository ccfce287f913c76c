"""Tries each limit on input from both sides, under a cap on memory and time.

python -m tests.benchmarks.limits [WORD ...]
"""

import multiprocessing
import os
import re
import resource
import sys
import tempfile
import time
from pathlib import Path

from rimsight.errors import RimsightError
from tests.benchmarks.limits.cases import CASES

_HANG_SECONDS = 180
_SPARE_ADDRESS_MB = 2000  # libraries reserve far more than they touch


def _status_mb(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def _attempt(case, folder, answer):
    read = case.prepare(Path(folder))
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    address_bytes = (_status_mb("VmSize") + case.most_mb + _SPARE_ADDRESS_MB) * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (address_bytes, address_bytes))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = _status_mb("VmRSS"), time.process_time()
    try:
        read()
        miss = "accepted" if case.refusal else None
    except RimsightError as error:
        miss = None if case.refusal and case.refusal in str(error) else f"said: {error}"
    except Exception as error:
        miss = f"raised {error!r}"
    answer.send((time.process_time() - started, _status_mb("VmHWM") - before, miss))


def measure(case):
    """CPU seconds, the MB by which the peak grew, and how the case missed, if it did."""
    context = multiprocessing.get_context("fork")
    answers, answer = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        child = context.Process(target=_attempt, args=(case, folder, answer))
        child.start()
        child.join(_HANG_SECONDS)
        child.kill()
        child.join()
    if not answers.poll():
        return 0.0, 0, f"crashed or hung (status {child.exitcode})"
    seconds, mb, miss = answers.recv()
    if seconds > case.most_seconds or mb > case.most_mb:
        miss = miss or "over its cap"
    return seconds, mb, miss


def main(words):
    cases = [case for case in CASES if not words or any(word in case.name for word in words)]
    print(f"{'Input':<52}{'Must be':<10}{'CPU s':>6}{'cap':>5}{'Peak MB':>9}{'cap':>6}", flush=True)
    figures, misses = {"refused": [], "accepted": []}, 0
    for case in cases:
        seconds, mb, miss = measure(case)
        outcome = "refused" if case.refusal else "accepted"
        figures[outcome].append((seconds, mb, case.name))
        misses += miss is not None
        row = f"{case.name:<52}{outcome:<10}{seconds:>6.2f}{case.most_seconds:>5}{mb:>9}{case.most_mb:>6}"
        print(row + (f"  MISS: {miss[:200]}" if miss else ""), flush=True)
    for outcome, found in figures.items():
        if found:
            (seconds, _, slowest), (_, mb, largest) = max(found), max(found, key=lambda each: each[1])
            print(
                f"{len(found)} to be {outcome}: at most {seconds:.1f} s ({slowest}) and {mb} MB ({largest})"
            )
    print(f"{misses} missed")
    return 1 if misses or not cases else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
