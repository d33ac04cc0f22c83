import asyncio
from types import SimpleNamespace

from gateway.document import Reason
from gateway.inspection import unread
from gateway.keys import Keyring
from gateway.policy.loading import load_configuration
from gateway.stream import answering, asking
from gateway.stream.spool import Spool
from tests.making import file

PATIENCE = 4


async def test_an_edge_waits_for_a_slow_worker_and_not_for_a_lost_one(deployment, monkeypatch):
    configuration = load_configuration(deployment.folder)
    stream, keys = configuration.deployment.stream, Keyring.load(deployment.folder / "state")
    edge, taken = asking.Workers(configuration, stream, keys), asyncio.Event()

    async def inspect(message):
        taken.set()
        await asyncio.sleep(float(message.content))
        return unread(message, Reason.LIMIT, "from the worker", edge.snapshot)

    async def answer_to(seconds):
        (gap,) = (await asyncio.wait_for(edge.inspect(file(str(seconds))), 60)).gaps
        return gap.detail

    spool, inspector = Spool(configuration.deployment), SimpleNamespace(inspect=inspect)
    worker = answering.Answering(stream, inspector, keys, spool, edge.publish)
    listening = [asyncio.create_task(each.listen()) for each in (edge, worker)]
    try:
        await edge.has_tried.wait()
        assert await answer_to(0) == "from the worker"
        monkeypatch.setattr(asking, "TAKING_SECONDS", PATIENCE)
        monkeypatch.setattr(answering, "REASSURING_SECONDS", 0.2)
        assert await answer_to(PATIENCE + 1) == "from the worker"

        taken.clear()
        lost = asyncio.create_task(answer_to(600))
        await taken.wait()
        await asyncio.sleep(1)
        for task in worker.in_hand:
            task.cancel()
        assert await lost == "no worker answered"
    finally:
        for task in listening:
            task.cancel()
        await asyncio.wait(listening)
