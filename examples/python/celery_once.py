"""Celery with any number of beats and workers, where each slot takes effect exactly once.

psql "$DATABASE_URL" -c 'CREATE TABLE settlements (slot timestamptz)'
celery -A celery_once beat      # with DATABASE_URL and CELERY_BROKER_URL
celery -A celery_once worker
"""

import os
from datetime import datetime, timedelta

import psycopg
from celery import Celery  # type: ignore[import-untyped]
from celery.beat import BeatLazyFunc  # type: ignore[import-untyped]
from celery.schedules import crontab  # type: ignore[import-untyped]

from clockwarden import AlreadyClaimedError, DeferredError, Jobs, TransactionError, interval_slot, postgres_store

PERIOD = timedelta(minutes=10)

url = os.environ["DATABASE_URL"]
jobs = Jobs(postgres_store(lambda: psycopg.connect(url, autocommit=True, connect_timeout=10)))

app = Celery()
app.conf.beat_schedule = {
    "settle": {
        "task": "settle",
        "schedule": crontab(minute="*/10"),
        # Beat puts the slot into the message. By the worker's clock, a late message would take a later slot.
        "kwargs": {"slot": BeatLazyFunc(interval_slot, PERIOD)},
    }
}


@app.task(  # type: ignore[untyped-decorator]
    name="settle",
    # The message comes again if its worker dies, and the slot is then still free.
    acks_late=True,
    reject_on_worker_lost=True,
    autoretry_for=(DeferredError, TransactionError, psycopg.OperationalError),
    max_retries=None,
    retry_backoff=True,
)
def settle(slot: datetime) -> None:
    try:
        with psycopg.connect(url, connect_timeout=10) as db, jobs.once("settle", slot, transaction=db):
            # A beat that was down sends only the latest slot. Each run asks for the one before it, if that is missing.
            last = db.execute("SELECT max(slot) FROM settlements WHERE slot < %s", [slot]).fetchall()[0][0]
            if last and last < slot - PERIOD:
                settle.delay(slot - PERIOD)
            db.execute("INSERT INTO settlements VALUES (%s)", [slot])
    except AlreadyClaimedError as error:
        # Any other claim needs a person, so the task fails.
        if error.state != "succeeded":
            raise
