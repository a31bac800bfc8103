"""The choice of rate, on a clock of the test's own."""

import pytest

from signserve.api.governor import SHARES, Governor
from signserve.api.pace import Pace


class Load:
    def __init__(self):
        self.governor, self.now_s = Governor(), 0.0

    def run(self, seconds, wait_at):
        """100 frames a second, each waiting as long as `wait_at` says for the share. Gives each one's share."""
        shares = []
        for _ in range(round(100 * seconds)):
            self.now_s += 0.01
            shares.append(self.governor.share(self.now_s))
            self.governor.note(wait_at(shares[-1]), self.now_s)
        return shares


def test_a_hiccup_changes_nothing():
    load = Load()
    assert set(load.run(2, lambda _: 0.001) + load.run(0.03, lambda _: 0.5) + load.run(2, lambda _: 0.001)) == {1}


def test_it_settles_on_the_highest_rate_that_can_be_kept_up_with():
    load = Load()
    shares = load.run(120, lambda share: 0.07 if share > 0.7 else 0.006)
    assert shares[100] == SHARES[2] and shares.count(SHARES[2]) > 0.97 * len(shares)
    assert not load.governor.is_full(load.now_s) and load.run(8, lambda _: 0)[-1] == 1


def test_nobody_is_turned_away_until_the_lowest_rate_has_failed():
    load = Load()
    assert load.run(2, lambda _: 0.3)[-1] == SHARES[-1] and not load.governor.is_full(load.now_s)
    load.run(2, lambda _: 0.3)
    assert load.governor.is_full(load.now_s)
    assert not load.governor.is_full(load.now_s + 3) and load.governor.share(load.now_s + 3) == 1


@pytest.mark.parametrize(("speed", "live"), [(0.5, True), (1, True), (5, False)])
def test_only_a_stream_that_keeps_to_the_clock_is_urgent(speed, live):
    pace = Pace(0)
    assert [pace.is_live(1000 * n / 15, n / 15 / speed) for n in range(100)][-50:] == [live] * 50


def test_a_streams_own_backlog_is_not_the_servers():
    slow, kept_waiting = Pace(0), Pace(0)  # a frame comes every 0.1 s, and one is done every 0.3 s
    assert max(slow.waited_s(0.1 * n, 0.3, 0.3 * (n + 1)) for n in range(9)) == pytest.approx(0)
    assert [kept_waiting.waited_s(0.1 * n, 0.01, 0.3 * (n + 1)) for n in range(3)] == pytest.approx([0.29, 0.49, 0.69])
