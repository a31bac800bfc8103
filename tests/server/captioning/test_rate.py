import pytest

from signserve.captioning.rate import StreamRate


@pytest.mark.parametrize(("speed", "live"), [(0.5, True), (1, True), (5, False)])
def test_only_a_stream_that_keeps_to_the_clock_is_urgent(speed, live):
    rate = StreamRate(15)
    found = [
        rate.accept(1000 * n / 15, is_picture=True) and rate.keeps_to_the_clock(n / 15 / speed) for n in range(100)
    ]
    assert found[-50:] == [live] * 50


@pytest.mark.parametrize(
    ("waits", "fps", "used", "rate_share"), [(False, 15, 60, 0.4), (True, 6, 60, 0.4), (True, 15, 150, 1)]
)
def test_what_each_kind_of_client_gets_from_a_busy_server(waits, fps, used, rate_share):
    rate, accepted = StreamRate(15), 0
    assert rate.set_target(0.4) and not rate.set_target(0.4) and rate.target_fps == 6
    for n in range(10 * fps):
        rate.frame_received()
        accepted += rate.accept(1000 * n / fps, is_picture=False)
        if waits:
            rate.frame_answered()
    assert (accepted, rate.rate_share) == (pytest.approx(used, abs=2), rate_share)
