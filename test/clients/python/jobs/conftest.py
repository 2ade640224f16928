from uuid import uuid4

import pytest
from database import SLOT, Link, connect, store_of

from clockwarden import Jobs, _heartbeat, _jobs, _pending
from clockwarden._clocks import MS


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(_heartbeat, "EVERY", 50 * MS)
    monkeypatch.setattr(_jobs, "WATCH_SECONDS", 0.001)
    monkeypatch.setattr(_jobs, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(_pending, "RETRY_SECONDS", 0.01)


@pytest.fixture
def job():
    return f"é☃ '%s\\ {uuid4()}"


@pytest.fixture
def jobs(clock):
    jobs = Jobs(store_of(connect), clock)
    with jobs.once(f"makes the table {uuid4()}", SLOT):
        return jobs


@pytest.fixture
def link(jobs, until):
    link = Link()
    yield link
    link.mend()
    until(lambda: not _pending._writes)


@pytest.fixture
def linked(link, clock):
    return Jobs(link.store, clock)
