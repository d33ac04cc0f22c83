"""The OCR processes. They are apart from detection, because one page takes them seconds."""

import asyncio
import hashlib
from collections import OrderedDict
from dataclasses import replace

from gateway.document import Document, Gap, Media, Part, Picture, Reason, on
from gateway.inference import ocr
from gateway.processes.child import CallFailedError, Pool

_REMEMBERED = 2048
_LONGEST_REMEMBERED = 1000
"""Characters. A logo or a banner comes again, and a scanned page should not stay in memory."""


class Ocr:
    def __init__(self, count: int) -> None:
        self._pool = Pool(ocr.__name__, count, trusted=True)
        self._count = count
        self._is_available = ocr.is_available()
        self._known: OrderedDict[bytes, asyncio.Task[Part]] = OrderedDict()

    async def read(self, document: Document, seconds: float) -> Document:
        """Each picture becomes a part, or a gap. `seconds` is for one."""
        if not document.pictures:
            return document
        # A long scan waits its turn with every page, so that a logo never waits for all of it.
        turns = asyncio.Semaphore(self._count)

        async def outcome(picture: Picture) -> Part | Gap:
            if not self._is_available:
                detail = "a picture, and the ocr extra is not installed"
                return Gap(picture.name, Reason.UNSUPPORTED, detail, Media.IMAGE)
            try:
                async with turns:
                    part = await self._recognise(picture.jpeg, seconds)
            except CallFailedError as error:
                return Gap(picture.name, error.reason, f"OCR: {error}", Media.IMAGE)
            return replace(part, name=picture.name, places=on(picture.place))

        outcomes = await asyncio.gather(*map(outcome, document.pictures))
        return Document(
            (*document.parts, *(each for each in outcomes if isinstance(each, Part) and each.text)),
            (*document.gaps, *(each for each in outcomes if isinstance(each, Gap))),
            attachments=document.attachments,
        )

    async def stop(self) -> None:
        tasks = list(self._known.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._pool.stop()

    async def _recognise(self, jpeg: bytes, seconds: float) -> Part:
        """Messages that come together with one picture share one reading of it."""
        key = hashlib.sha256(jpeg).digest()
        if key not in self._known:
            task = asyncio.create_task(self._pool.call(ocr.recognise, jpeg, seconds=seconds))
            task.add_done_callback(lambda done: self._settle(key, done))
            self._known[key] = task
        self._known.move_to_end(key)
        return await asyncio.shield(self._known[key])

    def _settle(self, key: bytes, task: asyncio.Task[Part]) -> None:
        if task.cancelled() or task.exception() or len(task.result().text) > _LONGEST_REMEMBERED:
            self._known.pop(key, None)
        while len(self._known) > _REMEMBERED and next(iter(self._known.values())).done():
            self._known.popitem(last=False)
