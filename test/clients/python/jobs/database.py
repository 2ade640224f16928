"""jobs.test.ts runs this folder once for each server, with the URL of an empty database in STORE_URL."""

import json
import os
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import urlsplit

import psycopg
import psycopg2
import pymysql
import pytest
import sqlalchemy

from clockwarden import DeferredError, mysql_store, postgres_store

URL = os.environ["STORE_URL"]
SLOT = datetime(2026, 3, 10, 3, tzinfo=UTC)
SLOT_MS = int(SLOT.timestamp()) * 1000
DAY_MS = 86_400_000

if URL.startswith("mysql"):
    parts = urlsplit(URL)
    login = {"host": parts.hostname, "port": parts.port, "user": parts.username, "password": parts.password}
    # Or each connection would load the system's certificates, which takes most of the time of these tests.
    login["ssl_disabled"] = True
    store_of, engine = (
        mysql_store,
        sqlalchemy.create_engine(URL.replace("mysql", "mysql+pymysql", 1) + "?ssl_disabled=1"),
    )

    def connect(**options):
        return pymysql.connect(**login, database=parts.path[1:], **options)

    DRIVERS = {
        "PyMySQL": connect,
        "latin1, dicts": lambda: connect(autocommit=True, charset="latin1", cursorclass=pymysql.cursors.DictCursor),
    }
else:
    store_of, engine = postgres_store, sqlalchemy.create_engine(URL.replace("postgres", "postgresql+psycopg2", 1))

    def connect(**options):
        return psycopg.connect(URL, prepare_threshold=None, **options)

    def serializable():
        connection = psycopg2.connect(URL)
        connection.set_session(isolation_level="SERIALIZABLE")
        return connection

    DRIVERS = {
        "psycopg": connect,
        "dicts": lambda: connect(autocommit=True, row_factory=psycopg.rows.dict_row),
        "psycopg2, serializable": serializable,
    }
DRIVERS["SQLAlchemy's pool"] = engine.raw_connection


def sql(text, *values):
    with closing(connect(autocommit=True)) as connection, connection.cursor() as cursor:
        cursor.execute(text, values)
        return list(cursor.fetchall()) if cursor.description else None


def ledger_of(job):
    return json.loads(sql("SELECT document FROM clockwarden_v1 WHERE kind = 'job' AND name = %s", job)[0][0])


def states(job):
    return [entry["state"] for entry in ledger_of(job)["entries"]]


def store_ledger(job, document):
    sql("DELETE FROM clockwarden_v1 WHERE name = %s", job)
    sql("INSERT INTO clockwarden_v1 VALUES ('job', %s, 1, %s)", job, document)


def heartbeat_of(owner_id):
    return sql("SELECT revision FROM clockwarden_v1 WHERE kind = 'alive' AND name = %s", owner_id)


def refusal(once, kind=DeferredError):
    with pytest.raises(kind) as caught, once:
        pytest.fail("the block ran")
    return caught.value


class Link:
    """A store on real connections, which can be cut, and has hooks around each write to a ledger."""

    def __init__(self):
        self.store = store_of(self._connect)
        self.is_down = False
        self.before_write = self.after_write = lambda *_: None
        self.sent = []

    def check(self):
        if self.is_down:
            raise OSError("no route to postgres://me:hunter2@db")

    def cut(self, *_):
        self.is_down = True
        self.check()

    def mend(self):
        self.before_write = self.after_write = lambda *_: None
        self.is_down = False

    def _connect(self):
        self.check()
        connection = connect(autocommit=True)
        return SimpleNamespace(
            cursor=lambda: LinkedCursor(self, connection.cursor()), commit=connection.commit, close=connection.close
        )


class LinkedCursor:
    def __init__(self, link, real):
        self.link, self.real = link, real

    def __getattr__(self, name):
        return getattr(self.real, name)

    def execute(self, text, values):
        self.link.check()
        self.link.sent.append((text, values))
        is_write = text.startswith(("INSERT", "UPDATE")) and "'alive'" not in text
        if is_write:
            self.link.before_write(text, values)
        self.real.execute(text, values)
        if is_write:
            self.link.after_write(text, values)
