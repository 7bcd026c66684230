"""What the benchmarks that run in one process share."""

import argparse
import ctypes
import re
import time
from pathlib import Path


def best_time(call, seconds=0.2, runs=3):
    """The best of at least `runs` calls, or of as many as fit in `seconds`."""
    times, total = [], 0.0
    while len(times) < runs or total < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return min(times)


def megabytes(field):
    """From Linux. `getrusage` would report the parent process's peak."""
    return (
        int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
    )


def peak_megabytes(call):
    """How far the call raises the resident memory. The heap's free pages would hide some."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    call()
    return megabytes("VmHWM") - before


def show(seconds):
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def run_sections(description, sections):
    """Runs the functions that the command line names, or all of them, on the data folder."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(by_name))
    parser.add_argument("--data", help="the folder of the public data sets")
    arguments = parser.parse_args()
    for name in arguments.sections or by_name:
        if name not in by_name:
            parser.error(f"no section is called {name}")
        by_name[name](arguments.data)
