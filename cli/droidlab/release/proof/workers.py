"""Trying a proof's samples on every core that is free."""

import atexit
import multiprocessing
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from droidlab.release.lesson.solved import Solved
from droidlab.release.progress import Progress
from droidlab.release.proof.prover import Prover, SampleResult, Used
from droidlab.release.proof.samples import read_samples
from droidlab.workers import core_share, when_ended
from droidlab_autograder.grader import Grader
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.sandbox.launcher import launcher_for_trusted_code

_MAX_PROCESSES = 4
"""Each process may hold a gigabyte."""
_SAMPLES_EACH = 20
"""Below this many samples, starting a worker costs more than it saves."""

_workers_prover: Prover


def verdicts(
    prover: Prover, numbers: Sequence[int], used: Used, say: Progress
) -> Iterator[SampleResult]:
    """The results, in order. Workers take samples from the end, and this process from the front."""
    workers = min(core_share(), _MAX_PROCESSES, len(numbers) // _SAMPLES_EACH) - 1
    futures: list[Future[SampleResult]] = [Future() for _ in numbers]
    with threadpool_limits(1), prover.grader.keeping_the_solution_running(), ExitStack() as stack:
        if workers > 0:
            solved = Solved(replace(prover.solved.folder), prover.solved.sample)
            given = solved, prover.grader.judge.folder, prover.reference
            pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, given)
            stack.callback(pool.shutdown, cancel_futures=True)
            futures = [pool.submit(_verdict, number, used) for number in numbers[::-1]][::-1]
        since = time.monotonic()
        for number, future in zip(numbers, futures, strict=True):
            say.count("samples", sum(one.done() for one in futures), len(futures), since)
            yield prover.verdict(number, used) if future.cancel() else future.result()


def _start(solved: Solved, staged: Path, reference: dict[str, bytes]) -> None:
    global _workers_prover
    when_ended(os.getppid(), lambda: os._exit(1))
    atexit.register((stack := ExitStack()).close)
    stack.push(launcher := launcher_for_trusted_code())
    grader = Grader(AutograderJudge(staged), launcher)
    stack.enter_context(grader.keeping_the_solution_running())
    threadpool_limits(1)
    _workers_prover = Prover(solved, read_samples(solved), grader, reference)


def _verdict(number: int, used: Used) -> SampleResult:
    return _workers_prover.verdict(number, used)
