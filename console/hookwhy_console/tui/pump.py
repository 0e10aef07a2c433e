"""Work that is asked for more often than it needs doing."""

import asyncio
import time
from collections.abc import Awaitable, Callable


class Pump:
    """Requests coalesce and never queue: however many arrive during one pass, one more pass follows."""

    def __init__(self, work: Callable[[], Awaitable[None]], rest: float = 0, share: float = 1) -> None:
        """Unhurried passes are at least `rest` seconds apart, and take at most this `share` of the time."""
        self._work, self._rest, self._share = work, rest, share
        self._wanted, self._urgent = asyncio.Event(), asyncio.Event()
        self._working = False

    @property
    def busy(self) -> bool:
        return self._working or self._wanted.is_set()

    def request(self, *, urgent: bool = True) -> None:
        """Urgent is for what a person has asked for, and does not wait out the rest."""
        self._wanted.set()
        if urgent:
            self._urgent.set()

    async def run(self) -> None:
        rested_at = 0.0
        while True:
            await self._wanted.wait()
            if not self._urgent.is_set() and (left := rested_at - time.monotonic()) > 0:
                timer = asyncio.get_running_loop().call_later(left, self._urgent.set)
                await self._urgent.wait()
                timer.cancel()
            self._wanted.clear()
            self._urgent.clear()
            self._working, began = True, time.monotonic()
            try:
                await self._work()
            finally:
                self._working = False
            rested_at = began + max(self._rest, (time.monotonic() - began) / self._share)
