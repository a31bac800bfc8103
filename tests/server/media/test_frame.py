from signserve.media.frame import FrameSampler


def test_a_source_of_uneven_rate_still_gives_the_rate_that_is_wanted():
    times = [40 * n for n in range(250) if n % 8 < 4 or n % 2 == 0]
    assert 147 <= sum(map(FrameSampler(15).wants, times)) <= 151
