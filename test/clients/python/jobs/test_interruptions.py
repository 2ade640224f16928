"""Signals, cancelled tasks, forks and exits."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from database import SLOT, SLOT_MS, heartbeat_of, refusal, states

from clockwarden import AlreadyClaimedError, _pending

ENDS = [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)]


@pytest.fixture(autouse=True)
def _handlers():
    handlers = {signal.SIGTERM: lambda *_: sys.exit(0), signal.SIGINT: signal.default_int_handler}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def signal_once(link, number):
    return lambda *_: link.mend() or signal.raise_signal(number)


@pytest.mark.parametrize(("number", "kind"), ENDS)
def test_a_block_that_a_signal_ends_has_failed(number, kind, jobs, job):
    with pytest.raises(kind), jobs.once(job, SLOT):
        signal.raise_signal(number)
    assert states(job) == ["failed"]


@pytest.mark.parametrize("hook", ["before_write", "after_write"])
@pytest.mark.parametrize(("number", "kind"), ENDS)
def test_a_signal_during_the_claim_leaves_the_slot_free(number, kind, hook, link, linked, job):
    setattr(link, hook, signal_once(link, number))
    refusal(linked.once(job, SLOT), kind)
    assert states(job) == []


def test_a_signal_during_the_wait_leaves_the_slot_free(link, linked, job, until, monkeypatch):
    link.after_write = link.cut
    monkeypatch.setattr("random.uniform", signal_once(link, signal.SIGTERM))
    refusal(linked.once(job, SLOT, wait=60), SystemExit)
    until(lambda: states(job) == [])


def test_a_signal_after_the_block_loses_no_result(link, linked, job, until):
    with suppress(SystemExit), linked.once(job, SLOT):
        link.before_write = signal_once(link, signal.SIGTERM)
    until(lambda: states(job) == ["succeeded"])


ENDING = """
import atexit, sys
from database import SLOT, Link
from clockwarden import Jobs, _pending
from clockwarden.testing import TestGuard

link = Link()
link.after_write = link.cut
if sys.argv[2] == "returns":
    atexit.register(link.mend)
else:
    _pending.WAIT_AT_EXIT = 0
with Jobs(link.store, TestGuard()).once(sys.argv[1], SLOT):
    pass
"""


@pytest.mark.usefixtures("jobs")
@pytest.mark.parametrize(("store", "left"), [("returns", []), ("stays down", ["running"])])
def test_a_process_that_ends_takes_its_claim_back_or_says_that_it_could_not(store, left, job):
    command = [sys.executable, "-c", ENDING, job, store]
    ended = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    assert "DeferredError" in ended.stderr
    assert (states(job), "may look abandoned" in ended.stderr) == (left, bool(left))


def test_a_forked_child_that_leaves_the_block_records_nothing(jobs, job):
    child = None
    try:
        with jobs.once(job, SLOT):
            if child := os.fork():
                os.waitpid(child, 0)
                assert states(job) == ["running"]
    finally:
        if child == 0:
            os._exit(0)
    assert states(job) == ["succeeded"]


def test_a_forked_child_has_heartbeats_and_pending_writes_of_its_own(link, linked, job, until):
    def in_child():
        link.mend()
        with linked.once(job, SLOT_MS + 2000) as run:
            first = heartbeat_of(run.owner)
            until(lambda: heartbeat_of(run.owner) > first)
            link.is_down = True
        link.mend()
        until(lambda: not _pending._writes)

    with linked.once(job, SLOT_MS):
        link.after_write = link.cut
        refusal(linked.once(job, SLOT_MS + 1000))
        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        child.join()
        assert (child.exitcode, states(job)) == (0, ["running", "running", "succeeded"])
        link.mend()
    until(lambda: states(job) == ["succeeded", "succeeded"])


def test_asyncio_runs_a_slot_once_and_a_cancelled_run_has_failed(jobs, job):
    async def work(started):
        with suppress(AlreadyClaimedError):
            async with jobs.once(job, SLOT, wait=60):
                started.set()
                await asyncio.Event().wait()

    async def main():
        started = asyncio.Event()
        winner = asyncio.create_task(work(started))
        await started.wait()
        await asyncio.gather(work(None), work(None))
        winner.cancel()
        await asyncio.wait([winner])

    asyncio.run(main())
    assert states(job) == ["failed"]


@pytest.mark.parametrize("cancels", [1, 2])
def test_a_task_that_is_cancelled_while_it_claims_leaves_the_slot_free(cancels, link, linked, job, until):
    is_written, is_cancelled = threading.Event(), threading.Event()
    link.after_write = lambda *_: is_written.set() or is_cancelled.wait()

    async def work():
        async with linked.once(job, SLOT):
            pytest.fail("the block ran")

    async def main():
        task = asyncio.create_task(work())
        await asyncio.to_thread(is_written.wait)
        for _ in range(cancels):
            task.cancel()
            await asyncio.sleep(0)
        is_cancelled.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    until(lambda: states(job) == [])
