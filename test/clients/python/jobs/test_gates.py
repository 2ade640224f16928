import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

import pytest
import sqlalchemy
from database import SLOT, connect, engine, refusal, sql, states, store_of

from clockwarden import AlreadyClaimedError, Jobs, _gate, _heartbeat
from clockwarden._clocks import SECOND

AT_GATE = "WHERE kind = 'lock' AND name = %s"


@pytest.fixture
def gate():
    return f"dísk {uuid4()}"


@pytest.fixture
def ahead(monkeypatch):
    """Moves the monotonic clock of gates on."""
    uptime, seconds = _gate.uptime, []
    monkeypatch.setattr(_gate, "uptime", lambda: uptime() + sum(seconds) * SECOND)
    return seconds.append


@pytest.fixture
def _renews_often(monkeypatch):
    renew = _gate.Gate.renew
    monkeypatch.setattr(_gate.Gate, "renew", lambda gate, table, next_chance: renew(gate, table, _gate.TTL))


def row_of(gate):
    [(revision, document)] = sql(f"SELECT revision, document FROM clockwarden_v1 {AT_GATE}", gate)
    return json.loads(document) | {"revision": revision}


def store_row(gate, document):
    sql(f"DELETE FROM clockwarden_v1 {AT_GATE}", gate)
    sql("INSERT INTO clockwarden_v1 VALUES ('lock', %s, 1, %s)", gate, document)


@pytest.mark.usefixtures("_renews_often")
def test_a_held_gate_defers_other_jobs_and_claims_nothing_for_them(jobs, job, gate):
    with suppress(KeyError), jobs.once(job, SLOT, gate=gate):
        assert (row_of(gate)["token"], row_of(gate)["ttlMs"]) == (1, 30_000)
        assert refusal(jobs.once(job.upper(), SLOT, gate=gate)).reason == "gate_held"
        assert refusal(jobs.once(job, SLOT, gate=gate), AlreadyClaimedError).state == "running"
        raise KeyError
    refusal(jobs.once(job, SLOT, gate=gate), AlreadyClaimedError)
    assert (row_of(gate)["token"], row_of(gate)["owner"]) == (1, None)
    with jobs.once(job.upper(), SLOT, gate=gate) as run:
        assert (run.token, row_of(gate)["token"]) == (1, 2)


def test_rivals_for_a_new_gate_take_turns(jobs, job, gate):
    events = []

    def work(index):
        with jobs.once(f"{job} {index}", SLOT, gate=gate, wait=60):
            events.append("in")
            token = row_of(gate)["token"]
            events.append("out")
        return token

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(work, range(4))) == [1, 2, 3, 4]
    assert events == ["in", "out"] * 4


@pytest.mark.usefixtures("jobs")
def test_a_silent_holder_is_watched_for_its_whole_ttl_with_no_wait(link, linked, job, gate, ahead):
    rows = json.loads((Path(__file__).parents[4] / "spec/fixtures/v1/sql/rows.json").read_text())
    held = json.loads(next(row["document"] for row in rows if row["kind"] == "lock"))
    store_row(gate, json.dumps(held | {"ttlMs": 600_000, "later": 1}))
    began, link.check = _gate.uptime(), lambda: ahead(20)
    link.before_write = lambda *_: link.mend() or setattr(link, "check", lambda: None)
    with linked.once(job, SLOT, gate=gate):
        assert _gate.uptime() - began > 600 * SECOND
    assert (row_of(gate)["token"], row_of(gate)["later"]) == (2, 1)


@pytest.mark.usefixtures("jobs")
@pytest.mark.parametrize("in_transaction", [False, True])
def test_it_is_renewed_each_third_of_its_ttl_on_a_pool_of_one(in_transaction, clock, job, gate, ahead, until):
    jobs = Jobs(store_of(sqlalchemy.create_engine(engine.url, pool_size=1, max_overflow=0).raw_connection), clock)
    with closing(connect()) as connection:
        with jobs.once(job, SLOT, gate=gate, **{"transaction": connection} if in_transaction else {}) as run:
            for revision in 1, 2, 3:
                ahead(10)
                until(lambda: row_of(gate)["revision"] > revision)  # noqa: B023
            assert not run.lost
        connection.commit()
    assert (states(job), row_of(gate)["owner"]) == (["succeeded"], None)
    until(lambda: jobs._store not in _heartbeat._writers)


@pytest.mark.usefixtures("_renews_often")
def test_a_gate_that_was_taken_is_lost_and_left_to_its_new_holder(jobs, job, gate, until):
    with jobs.once(job, SLOT, gate=gate) as run:
        store_row(gate, '{"version":1,"token":2,"owner":"other","ttlMs":30000}')
        until(lambda: run.lost)
    assert (row_of(gate)["owner"], states(job)) == ("other", ["succeeded"])


def test_a_gate_that_cannot_be_renewed_is_lost_before_its_ttl(link, linked, job, gate, ahead):
    with linked.once(job, SLOT, gate=gate) as run:
        link.is_down = True
        assert not run.lost
        ahead(24)
        link.mend()
        assert run.lost
    assert row_of(gate)["owner"] is None


def test_a_gate_that_lapses_during_the_claim_takes_it_back(link, linked, job, gate, ahead):
    link.after_write = lambda *_: ahead(24)
    assert "so late" in str(refusal(linked.once(job, SLOT, gate=gate)))
    assert (states(job), row_of(gate)["owner"]) == ([], None)


def test_a_gate_whose_answer_is_lost_is_still_ours(link, linked, job, gate):
    link.after_write = lambda *_: 1 / 0
    with linked.once(job, SLOT, gate=gate):
        assert row_of(gate)["token"] == 1


def test_a_task_that_is_cancelled_while_it_takes_the_gate_releases_it(link, linked, job, gate, until):
    is_written, is_cancelled = threading.Event(), threading.Event()
    link.after_write = lambda *_: is_written.set() or is_cancelled.wait()

    async def main():
        task = asyncio.create_task(linked.once(job, SLOT, gate=gate).__aenter__())
        await asyncio.to_thread(is_written.wait)
        task.cancel()
        await asyncio.sleep(0)
        is_cancelled.set()
        await asyncio.wait([task])

    asyncio.run(main())
    assert (states(job), row_of(gate)["owner"]) == ([], None)


@pytest.mark.parametrize("document", ["", '{"version":1,"token":1,"ttlMs":1}', '{"version":2}'])
def test_a_row_that_cannot_be_read_lets_nobody_in(document, jobs, job, gate):
    store_row(gate, document)
    assert "damaged, or newer" in str(refusal(jobs.once(job, SLOT, gate=gate)))
