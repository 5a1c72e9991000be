"""Times classes of work: draws each class's jobs from a seed, checks each result, and prints a table.

A row gives a class's median and its worst job, against the ceiling and against the fastest rival. The ceiling
is a plain read of as many bytes as the job's inputs and outputs, or for host arrays on their way to a GPU an
upload from pinned memory. Above 1x Ogive is faster than the rival.

To run the job "counts:3" again, give `--only counts:3` with the same seed and size.
"""

import argparse
import dataclasses
import functools
import statistics
import time
from collections.abc import Callable

import class_axes
import class_jobs
import class_kde
import class_statistics
import numpy as np
from class_inputs import DTYPES, Draw, NumPyArrays, TorchArrays
from class_jobs import Call, Job, Rival, WorkClass
from timing import attempt, finish, heading, row

CPU_CLASSES = (
    class_jobs.CPU_CLASSES | class_statistics.CPU_CLASSES | class_axes.CPU_CLASSES | class_kde.CPU_CLASSES
)
GPU_CLASSES = class_jobs.GPU_CLASSES | class_statistics.GPU_CLASSES
DEFAULT_BYTES = {"cpu": 40_000_000, "cuda": 1 << 30}
REPEATS = 21
#: A measurement stops repeating once it has taken this long.
ENOUGH_SECONDS = {"cpu": 0.3, "cuda": 0.03}
#: A rival that would take longer than this is timed on a part of the samples, if it offers one.
SLOW_SECONDS = 0.02
#: Reads are timed several in a row, so that the time to start one and to wait for it does not count.
READS = 8


@dataclasses.dataclass
class Result:
    name: str
    description: str
    seconds: float
    of_ceiling: float
    #: The fastest rival and its time over Ogive's, or None if none could be timed.
    rival: str | None
    to_rival: float | None
    #: The rivals that are missing or that failed.
    absent: list[str]


class Timer:
    """Times whole calls on the host, until their results are ready."""

    def __init__(self, arrays: NumPyArrays, size: int) -> None:
        self.arrays = arrays
        self.memory = arrays.zeros(size // 4, "float32")
        self.memory += 1  # pages that were never written would all be read from one page of zeros

    def seconds(self, call: Call, warm: bool = False) -> float:
        """The median time. Unless the call is `warm`, a first run that loads its kernels does not count."""
        if not warm:
            call()
        times: list[float] = []
        while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS[self.arrays.device]:
            self.arrays.synchronize()
            start = time.perf_counter()
            call()
            self.arrays.synchronize()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def rival_seconds(self, rival: Rival) -> float:
        assert rival.call
        if rival.trial and (estimate := self.seconds(rival.trial) / rival.share) > SLOW_SECONDS:
            return estimate
        return self.seconds(rival.call)

    def ceiling_seconds(self, job: Job) -> float:
        if job.uploads and self.arrays.device != "cpu":
            return job.traffic * self.upload_seconds_per_byte
        part = self.memory[: max(1, job.traffic // 4)]
        # These are each library's fastest loops that only read.
        read = part.view(np.uint32).max if isinstance(part, np.ndarray) else part.sum
        return self.seconds(lambda: [read() for _ in range(READS)]) / READS * job.traffic / part.nbytes

    @functools.cached_property
    def upload_seconds_per_byte(self) -> float:
        target = self.memory[: 1 << 25]
        pinned = target.cpu().pin_memory()
        return self.seconds(lambda: target.copy_(pinned, non_blocking=True)) / target.nbytes


def measure(timer: Timer, name: str, job: Job) -> Result:
    job.check(job.call())
    seconds = timer.seconds(job.call, warm=True)
    times, absent = [], []
    for rival in job.rivals:
        if rival.call is None:
            absent.append(f"{rival.name} missing")
            continue
        try:
            times.append((timer.rival_seconds(rival) / seconds, rival.name))
        except Exception as error:
            absent.append(f"{rival.name} failed ({type(error).__name__})")
    to_rival, fastest = min(times, default=(None, None))
    return Result(
        name, job.description, seconds, timer.ceiling_seconds(job) / seconds, fastest, to_rival, absent
    )


def run_job(timer: Timer, name: str, work: WorkClass, draw: Draw) -> Result | None:
    """The job's result. If it fails, this prints a row that says why, and returns None."""
    job = None
    with attempt(name):
        job = work.draw(draw)
        return measure(timer, name, job)
    if job:
        row(name, f"was: {job.description}")
    return None


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def rival_names(results: list[Result]) -> str:
    names = [result.rival for result in results] + [note for result in results for note in result.absent]
    return "; ".join(dict.fromkeys(filter(None, names)))


def job_row(result: Result) -> None:
    to_rival = "missing" if result.to_rival is None else times(result.to_rival)
    milliseconds = f"{result.seconds * 1e3:,.3f}"
    row(
        result.name,
        result.description,
        milliseconds,
        percent(result.of_ceiling),
        rival_names([result]),
        to_rival,
    )


def median_and_worst(figures: dict[str, float], show: Callable[[float], str]) -> tuple[str, str]:
    if not figures:
        return "missing", "missing"
    worst = min(figures, key=figures.__getitem__)
    return show(statistics.median(figures.values())), f"{show(figures[worst])} ({worst})"


def class_heading() -> None:
    heading(
        "Class",
        "Jobs",
        "Of ceiling, median",
        "Worst",
        "Fastest rival",
        "To rival, median",
        "Worst",
        "Worst job",
    )


def class_row(name: str, work: WorkClass, outcomes: list[Result | None]) -> None:
    results = {result.name: result for result in outcomes if result}
    failed = len(outcomes) - len(results)
    cells = [f"`{name}`: {work.title}", f"{len(results)}" + f", and {failed} failed" * bool(failed)]
    if not results:
        row(*cells)
        return
    of_ceiling = {job: result.of_ceiling for job, result in results.items()}
    to_rival = {job: result.to_rival for job, result in results.items() if result.to_rival is not None}
    ranking = of_ceiling if work.by_ceiling or not to_rival else to_rival
    worst = min(ranking, key=ranking.__getitem__)
    row(
        *cells,
        *median_and_worst(of_ceiling, percent),
        rival_names(list(results.values())),
        *median_and_worst(to_rival, times),
        f"{worst}, {results[worst].description}",
    )


def parse_arguments() -> tuple[argparse.Namespace, dict[str, WorkClass], dict[str, list[int]]]:
    """The options, the device's classes, and the numbers of the jobs to run in each chosen class."""
    names = f"CPU classes: {', '.join(CPU_CLASSES)}\nGPU classes: {', '.join(GPU_CLASSES)}"
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=names, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=list(DEFAULT_BYTES), default="cpu")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=9, help="jobs in each class (default: 9)")
    add("--only", nargs="+", metavar="CLASS[:JOB]", help="run only these classes or jobs")
    add("--verbose", action="store_true", help="also print a row for each job")
    add(
        "--bytes",
        type=float,
        help="about how much input a GPU job has (default: 2^30); a CPU job has a sample for every 4 bytes "
        "(default: 4e7)",
    )
    add(
        "--on-host",
        choices=["numpy", "torch"],
        help="with --device cuda, run its classes on this library's host arrays, to try them without a GPU",
    )
    arguments = parser.parse_args()
    arguments.bytes = DEFAULT_BYTES[arguments.device] if arguments.bytes is None else int(arguments.bytes)
    for option, least in [("seed", 0), ("jobs", 1), ("bytes", 10_000)]:
        if (found := getattr(arguments, option)) < least:
            parser.error(f"--{option}: expected at least {least}, found {found}")
    if arguments.on_host and arguments.device == "cpu":
        parser.error("--on-host: expected --device cuda, found cpu")
    classes = CPU_CLASSES if arguments.device == "cpu" else GPU_CLASSES
    chosen: dict[str, list[int]] = {}
    for word in arguments.only or classes:
        name, colon, number = word.partition(":")
        if name not in classes or (colon and not number.isdecimal()):
            parser.error(f"--only: expected CLASS or CLASS:JOB, of {', '.join(classes)}, found {word!r}")
        chosen.setdefault(name, []).extend([int(number)] if colon else range(arguments.jobs))
    return arguments, classes, chosen


def open_arrays(device: str, on_host: str | None) -> tuple[NumPyArrays, str]:
    """The array library for the jobs, and words for where they run."""
    if device == "cpu":
        return NumPyArrays([name for name in DTYPES if not name.endswith("float16")]), "CPU, one thread"
    if on_host == "numpy":
        return NumPyArrays([name for name in DTYPES if name != "bfloat16"]), "GPU classes on NumPy arrays"
    try:
        arrays = TorchArrays("cpu" if on_host else device)
    except ImportError:
        raise SystemExit("PyTorch: missing, and the GPU classes run on its tensors") from None
    place = "GPU classes on CPU tensors" if on_host else arrays.xp.cuda.get_device_name(0)
    return arrays, f"{place}, PyTorch {arrays.xp.__version__}"


def main() -> None:
    arguments, classes, chosen = parse_arguments()
    arrays, place = open_arrays(arguments.device, arguments.on_host)
    timer = Timer(arrays, arguments.bytes)
    print(f"{place}, --seed {arguments.seed} --bytes {arguments.bytes}")
    # Rows are printed as they are measured, so a run that is cut short still shows what it has done.
    if arguments.verbose:
        heading("Job", "Description", "Milliseconds", "Of ceiling", "Fastest rival", "To rival")
    else:
        class_heading()
    outcomes: dict[str, list[Result | None]] = {name: [] for name in chosen}
    for name, numbers in chosen.items():
        for number in dict.fromkeys(numbers):
            draw = Draw(arrays, arguments.seed, name, number, arguments.bytes)
            result = run_job(timer, f"{name}:{number}", classes[name], draw)
            outcomes[name].append(result)
            arrays.release_memory()
            if result and arguments.verbose:
                job_row(result)
        if not arguments.verbose:
            class_row(name, classes[name], outcomes[name])
    if arguments.verbose:
        class_heading()
        for name in chosen:
            class_row(name, classes[name], outcomes[name])
    finish()


if __name__ == "__main__":
    main()
