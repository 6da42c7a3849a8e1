import asyncio

import pytest

from stream.web import budget


def share_of_a_greedy_server(monkeypatch, stream_demand):
    """On a simulated interpreter: while the server works, a stream with work to do gets every other turn."""
    wall = own = stream = 0.0

    async def sleep(seconds):
        nonlocal wall, stream
        wall, stream = wall + seconds + 0.001, stream + seconds * stream_demand

    async def serve():
        nonlocal wall, own, stream
        bucket = budget.CpuBudget()
        while wall < 100:
            await bucket.turn()
            wall, own, stream = wall + 0.01 * (1 + stream_demand), own + 0.01, stream + 0.01 * stream_demand

    monkeypatch.setattr(budget, "_read_clocks", lambda: (wall, own, own + stream))
    monkeypatch.setattr(budget.asyncio, "sleep", sleep)
    asyncio.run(serve())
    return own / wall


def test_visitors_get_a_small_share_of_a_busy_worker(monkeypatch):
    assert share_of_a_greedy_server(monkeypatch, stream_demand=1) == pytest.approx(budget.SHARE, abs=0.01)


def test_visitors_get_all_of_an_idle_worker(monkeypatch):
    assert share_of_a_greedy_server(monkeypatch, stream_demand=0) == pytest.approx(1)
