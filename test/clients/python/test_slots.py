"""slots.test.ts compares the slots with those of `run`."""

from datetime import UTC, datetime, timedelta

import pytest

from clockwarden import Jobs, daily_slot, interval_slot, postgres_store

SLOT = datetime(2026, 3, 10, 3, tzinfo=UTC)


def test_the_helpers_take_a_datetime_or_the_clock():
    assert interval_slot(timedelta(hours=1), now=SLOT + timedelta(minutes=58)) == SLOT
    assert daily_slot("04:00", "Europe/Berlin", now=SLOT - timedelta(seconds=30)) == SLOT
    before, slot, after = datetime.now(UTC), interval_slot(1), datetime.now(UTC)
    assert before - timedelta(seconds=0.5) <= slot <= after + timedelta(seconds=0.5)


@pytest.mark.parametrize("slot", [SLOT.replace(microsecond=1), SLOT.replace(microsecond=5000), 1_773_144_000_123])
def test_a_slot_with_a_fraction_of_a_second_is_refused(slot):
    with pytest.raises(ValueError, match=r"interval_slot\(\) or daily_slot\(\)"):
        Jobs(postgres_store(pytest.fail)).once("job", slot)


@pytest.mark.parametrize("every", [0, 1.5, True, "10m", float("nan"), timedelta(days=367), timedelta(seconds=-1)])
def test_a_bad_period_is_named(every):
    with pytest.raises(ValueError, match="every must be"):
        interval_slot(every)


@pytest.mark.parametrize(
    ("at", "zone", "name"),
    [
        *((at, "UTC", "at") for at in ("24:00", "3", "03:00Z", "03:00:00.5", None)),
        *(("03:00", zone, "zone") for zone in ("Berlin", "Europe", "", "../x", None)),
    ],
)
def test_a_bad_time_or_zone_is_named(at, zone, name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        daily_slot(at, zone)
