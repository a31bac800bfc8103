"""The choice of rate, on a clock of the test's own."""

import pytest

from signserve.api.stream.load import RATE_SHARES, QueueingDelay, ServerLoad
from signserve.captioning.configuration import Configuration
from signserve.captioning.session import StreamSession
from signserve.protocol import PictureMessage
from signserve.schemas import Options


class Load:
    def __init__(self):
        self.server, self.now_s = ServerLoad(), 0.0

    def run(self, seconds, wait_at):
        """100 frames a second, each waiting as long as `wait_at` says for the share. Gives each one's share."""
        shares = []
        for _ in range(round(100 * seconds)):
            self.now_s += 0.01
            shares.append(self.server.rate_share(self.now_s))
            self.server.record(wait_at(shares[-1]), self.now_s)
        return shares


def test_a_hiccup_changes_nothing():
    load = Load()
    assert set(load.run(2, lambda _: 0.001) + load.run(0.03, lambda _: 0.5) + load.run(2, lambda _: 0.001)) == {1}


def test_it_settles_on_the_highest_rate_that_can_be_kept_up_with():
    load = Load()
    shares = load.run(120, lambda share: 0.07 if share > 0.7 else 0.006)
    assert shares[100] == RATE_SHARES[2] and shares.count(RATE_SHARES[2]) > 0.97 * len(shares)
    assert not load.server.is_overloaded(load.now_s) and load.run(8, lambda _: 0)[-1] == 1


def test_a_second_of_lateness_does_not_reach_the_lowest_rate():
    assert min(Load().run(1, lambda _: 0.3)) == RATE_SHARES[-2]


def test_nobody_is_turned_away_until_the_lowest_rate_has_failed():
    load = Load()
    assert load.run(2, lambda _: 0.3)[-1] == RATE_SHARES[-1] and not load.server.is_overloaded(load.now_s)
    load.run(2, lambda _: 0.3)
    assert load.server.is_overloaded(load.now_s)
    assert not load.server.is_overloaded(load.now_s + 3) and load.server.rate_share(load.now_s + 3) == 1


def test_an_overtaken_picture_is_passed_over_and_the_next_is_used_in_its_place(engine):
    session = StreamSession(engine.pipeline(Options()).run(), Configuration(Options()), engine.settings)
    session.rate.set_target(0.4)
    for _ in range(2):
        session.rate.frame_received()
    skipped = [session.skip(PictureMessage(67 * n, b""), is_overtaken=n == 0) for n in range(3)]
    assert skipped == [True, False, True]


def test_a_streams_own_backlog_is_not_the_servers():
    slow, kept_waiting = QueueingDelay(), QueueingDelay()  # a frame comes every 0.1 s, and one is done every 0.3 s
    assert max(slow(0.1 * n, 0.3, 0.3 * (n + 1)) for n in range(9)) == pytest.approx(0)
    assert [kept_waiting(0.1 * n, 0.01, 0.3 * (n + 1)) for n in range(3)] == pytest.approx([0.29, 0.49, 0.69])
