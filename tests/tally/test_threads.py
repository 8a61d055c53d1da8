"""Work on several threads answers as work on one would."""

import threading
import time

import pytest

from cutline._tally import threads


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 4)


def test_results_keep_the_order_of_the_items_and_several_threads_work():
    together = threading.Barrier(4, timeout=30)

    def work(item):
        together.wait()
        return item * item

    assert threads.spread(work, range(12)) == [item * item for item in range(12)]


def test_the_earliest_error_is_raised_though_a_later_one_came_first():
    later_failed = threading.Event()

    def work(item):
        if item == 0:
            later_failed.wait(30)
            time.sleep(0.01)
        later_failed.set()
        raise ValueError(item)

    with pytest.raises(ValueError, match="0"):
        threads.spread(work, range(8))


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_error_or_an_interrupt_leaves_the_rest_undone(kind):
    begun = []

    def work(item):
        begun.append(item)
        raise kind

    with pytest.raises(kind):
        threads.spread(work, range(1000))
    assert len(begun) <= 4
