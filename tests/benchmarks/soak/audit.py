"""Judges a soak. Each function prints its figures, and returns how often each check was missed."""

import json
import re
import statistics
import time
from collections import Counter
from pathlib import Path

import psutil

from tests.benchmarks.soak.camera import findings_in

# The page keeps an idle thread for a while, and the broker may be connected or not.
_MOST_GROWTH = {"MB of memory": 10, "open files": 2, "threads": 1}


def audit_results(samples, payloads):
    # A repeat that differs in any byte counts as a second result.
    results = [json.loads(payload) for payload in dict.fromkeys(payloads)]
    numbers = [int(Path(result["source"]).stem) for result in results]
    pairs = [(samples[number].findings, result) for number, result in zip(numbers, results, strict=True)]
    bad_file_verdicts = [result["verdict"] for findings, result in pairs if not findings]
    print(
        f"{len(samples)} frames, of which {sum(not sample.findings for sample in samples)} were bad files\n"
        f"{len(results)} results and {len(payloads) - len(results)} exact repeats: "
        f"{listed(Counter(result['verdict'] for result in results))}\n"
        f"They came from {len({result['model']['sha256'] for result in results})} releases, "
        f"in the years {', '.join(sorted({result['time'][:4] for result in results}))}"
    )
    return {
        "frames lost": len(samples) - len(set(numbers)),
        "second results": len(numbers) - len(set(numbers)),
        "ids used twice": len(results) - len({result["id"] for result in results}),
        "results out of sequence": sum(result["seq"] != seq for seq, result in enumerate(results, 1)),
        "wrong results": sum(findings != findings_in(result) for findings, result in pairs if findings),
        "bad files with no error": sum(verdict != "error" for verdict in bad_file_verdicts),
    }


def audit_log(log):
    alarms = Counter(re.findall(r"WARNING (\w+): ", log))
    print("Alarms:", listed(alarms))
    unfelt = {"broker", "disk_low", "journal_failing"} - alarms.keys()
    return {"tracebacks": log.count("Traceback"), "faults that raised no alarm": len(unfelt)}


def usage_of(station):
    """The least over half a second, since a request or a picture holds a file for a moment."""
    process, readings = psutil.Process(station.process.pid), []
    for _ in range(25):
        readings.append((round(process.memory_info().rss / 1e6), process.num_fds(), process.num_threads()))
        time.sleep(0.02)
    return dict(zip(_MOST_GROWTH, map(min, zip(*readings, strict=True)), strict=True))


def audit_growth(usages):
    """The first third is left out, since caches and buffers fill in it."""
    third, misses = len(usages) // 3, {}
    for name, most in _MOST_GROWTH.items():
        values = [usage[name] for usage in usages]
        early, late = statistics.median(values[third:-third]), statistics.median(values[-third:])
        print(f"{name}: {early:g} in the second third, {late:g} in the last ({' '.join(map(str, values))})")
        misses[f"growth in {name}"] = late - early > most
    return misses


def stored_megabytes(state_dir):
    sizes = Counter()
    for path in state_dir.rglob("*"):
        try:
            sizes[path.relative_to(state_dir).parts[0]] += path.stat().st_blocks * 512 / 1e6
        except FileNotFoundError:
            continue
    return sizes


def audit_storage(largest, budgets):
    print("Most MB stored:", ", ".join(f"{name} {size:.1f}" for name, size in sorted(largest.items())))
    return {"files over budget": sum(size > budgets.get(name, 1) for name, size in largest.items())}


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
