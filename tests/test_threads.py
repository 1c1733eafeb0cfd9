"""Work that is prepared side by side and finished in order."""

import threading

import pytest

from lineate.runtime import threads


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 3)


@pytest.mark.parametrize("count", [2, 3, 40])
def test_turns_keep_their_order_when_a_later_item_is_ready_first(count):
    finished, second_ready = [], threading.Event()

    def prepare(item):
        if item == 1:
            second_ready.set()
        assert second_ready.wait(30)
        return -item

    threads.take_turns(prepare, finished.append, range(count), threaded=True)
    assert finished == [-item for item in range(count)]


@pytest.mark.parametrize(("count", "failing"), [(3, 0), (3, 1), (40, 0), (40, 17)])
def test_an_error_leaves_no_thread_waiting_for_its_turn(count, failing):
    with pytest.raises(ZeroDivisionError):
        threads.take_turns(lambda item: 1 / (item - failing), abs, range(count), threaded=True)
    everyone = threading.Barrier(3, timeout=30)
    assert len(list(threads.ordered_map(lambda _: everyone.wait(), range(6)))) == 6
