import asyncio
import itertools
import json
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest
import sqlalchemy
from database import (
    DAY_MS,
    DRIVERS,
    SLOT,
    SLOT_MS,
    engine,
    heartbeat_of,
    ledger_of,
    refusal,
    sql,
    states,
    store_ledger,
    store_of,
)

from clockwarden import AlreadyClaimedError, Jobs, _claimant, _heartbeat, _watch
from clockwarden._clocks import SECOND


@pytest.fixture(autouse=True)
def no_claim_has_just_started(monkeypatch):
    monkeypatch.setattr(_watch, "JUST_STARTED_MS", 0)


@pytest.fixture
def watched(monkeypatch):
    """The seconds that have passed on the watcher's clock, on which each reading takes 3."""
    seconds = [0]

    def uptime():
        seconds[0] += 3
        return seconds[0] * SECOND

    monkeypatch.setattr(_claimant, "uptime", uptime)
    return lambda: seconds[0]


def leave_unfinished(jobs, job, **owner):
    """A claim with no heartbeat, as of a host that has died. The last release sent none for a run's first 2 s."""
    with jobs.once(job, SLOT) as run:
        ledger = ledger_of(job)
    ledger["entries"][0]["owner"] |= {"id": f"other {run.owner}"} | owner
    store_ledger(job, json.dumps(ledger))
    return ledger["entries"][0]["owner"]["id"]


def pooled(size):
    return store_of(sqlalchemy.create_engine(engine.url, pool_size=size, max_overflow=0).raw_connection)


def test_a_heartbeat_comes_before_the_claim_and_ends_after_the_result(link, linked, job, until):
    at_writes = []
    link.before_write = lambda _, values: at_writes.append(
        heartbeat_of(json.loads(max(values, key=lambda value: len(str(value))))["entries"][0]["owner"]["id"])
    )
    with linked.once(job, SLOT) as run:
        until(lambda: heartbeat_of(run.owner) > at_writes[0])
    assert list(map(len, at_writes)) == [1, 1]
    until(lambda: heartbeat_of(run.owner) == [])


def test_a_heartbeat_on_its_way_lands_before_the_delete(link, linked, job, until):
    """A process that ends after its `with` has no later chance to delete the row."""
    is_on_its_way, order = threading.Event(), []

    def check():
        if threading.current_thread().name == "clockwarden heartbeats" and not is_on_its_way.is_set():
            is_on_its_way.set()
            until(lambda: states(job) == ["succeeded"])
            # Time enough for a delete that does not wait.
            time.sleep(0.2)
            order.append("heartbeat")

    with linked.once(job, SLOT) as run:
        link.check = check
        is_on_its_way.wait()
    assert (order, heartbeat_of(run.owner)) == (["heartbeat"], [])


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_driver_sees_a_heartbeat(driver, clock, job):
    jobs = Jobs(store_of(DRIVERS[driver]), clock)
    with jobs.once(job, SLOT):
        assert refusal(jobs.once(job, SLOT), AlreadyClaimedError).state == "running"


def test_one_statement_has_the_heartbeats_of_all_runs(link, linked, job, until):
    with ExitStack() as runs:
        owners = [runs.enter_context(linked.once(job, SLOT_MS + index * DAY_MS)).owner for index in range(5)]
        until(lambda: len(link.sent[-1][1]) == 5 and link.sent[-1][0].startswith("INSERT"))
        link.sent.clear()
        until(lambda: len(link.sent) >= 2)
        assert {len(values) for _, values in link.sent} == {5}
    until(lambda: not any(map(heartbeat_of, owners)))
    until(lambda: link.store not in _heartbeat._writers)


@pytest.mark.usefixtures("jobs")
def test_47_runs_at_once_leave_a_pool_of_two_room_for_their_work(clock, job):
    store = pooled(2)

    def query():
        with closing(store._connect()) as connection:
            connection.cursor().execute("SELECT 1")

    async def work(name, all_running):
        async with Jobs(store, clock).once(name, SLOT):
            await all_running.wait()
            await asyncio.to_thread(query)

    async def main():
        all_running = asyncio.Barrier(47)
        await asyncio.gather(*(work(f"{job} {index}", all_running) for index in range(47)))

    asyncio.run(main())
    rows = sql("SELECT document FROM clockwarden_v1 WHERE kind = 'job' AND name LIKE %s", f"%{job[-36:]} %")
    assert [json.loads(row[0])["entries"][0]["state"] for row in rows] == ["succeeded"] * 47


@pytest.mark.usefixtures("jobs")
def test_a_pool_of_one_is_enough_for_a_run(clock, job, until):
    with Jobs(pooled(1), clock).once(job, SLOT) as run:
        first = heartbeat_of(run.owner)
        until(lambda: heartbeat_of(run.owner) > first)
    assert states(job) == ["succeeded"]


@pytest.mark.parametrize("store_is_ahead_ms", [90_000, -3_600_000])
def test_the_stores_clock_kills_no_owner(store_is_ahead_ms, jobs, link, linked, job, watched):
    owner_id, beats = leave_unfinished(jobs, job), itertools.count(store_is_ahead_ms, -2000)
    sql("INSERT INTO clockwarden_v1 VALUES ('alive', %s, 0, '')", owner_id)
    now_ms, began = link.store._dialect.now_ms, watched()
    link.check = lambda: sql(
        f"UPDATE clockwarden_v1 SET revision = {now_ms} - %s WHERE name = %s", next(beats), owner_id
    )
    refusal(linked.once(job, SLOT, retry=True), AlreadyClaimedError)
    assert watched() - began < 60


def test_a_retry_watches_a_silent_owner_for_a_minute(jobs, job, watched):
    leave_unfinished(jobs, job)
    assert refusal(jobs.once(job, SLOT), AlreadyClaimedError).state == "abandoned"
    began = watched()
    with jobs.once(job, SLOT, retry=True) as run:
        assert (watched() - began > 60, run.attempt) == (True, 2)
    assert ledger_of(job)["superseded"][0]["lastHeartbeatMs"] == 0


def test_a_process_that_has_gone_is_seen_at_once_on_its_own_host(jobs, job, watched):
    with subprocess.Popen(["true"]) as gone:
        leave_unfinished(jobs, job, pid=gone.pid)
    began = watched()
    with jobs.once(job, SLOT, retry=True) as run:
        assert (watched() - began < 10, run.attempt) == (True, 2)


def test_an_owner_that_finishes_between_two_reads_is_not_called_abandoned(jobs, link, linked, job):
    with ExitStack() as running:
        running.enter_context(jobs.once(job, SLOT))
        link.check = lambda: link.sent and running.close()
        assert refusal(linked.once(job, SLOT), AlreadyClaimedError).state == "succeeded"


@pytest.mark.usefixtures("watched")
def test_a_run_that_was_cut_off_and_retried_learns_of_it(jobs, link, linked, job, until, caplog, monkeypatch):
    with linked.once(job, SLOT) as run:
        link.is_down = True
        with suppress(KeyError), jobs.once(job, SLOT, retry=True):
            raise KeyError
        uptime, last = _heartbeat.uptime, heartbeat_of(run.owner)
        monkeypatch.setattr(_heartbeat, "uptime", lambda: uptime() + 48 * SECOND)
        link.mend()
        until(lambda: heartbeat_of(run.owner) > last)
        assert run.lost
    assert "ran twice" in caplog.text
    [replaced] = ledger_of(job)["superseded"]
    assert (states(job), replaced["state"], "lastHeartbeatMs" in replaced) == (["failed"], "succeeded", False)
