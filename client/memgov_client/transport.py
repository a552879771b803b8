from asyncio import sleep as sleep_async
from collections.abc import Mapping
from itertools import count
from time import sleep
from typing import Any, Self

import httpx2

from memgov_client.calls import Call, Steps, T
from memgov_client.errors import MemgovError
from memgov_client.wire import Outcome, Settings, build_request, read_reply, wait_before_retry


class Blocking:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        on_behalf_of: str | None = None,
        timeout: float = 30.0,
        retries: int = 3,
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        self.settings = Settings.resolve(url, token, on_behalf_of, timeout, retries)
        self._http = httpx2.Client(transport=transport)

    def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Calls any route. `path` is under /api/v1, and parameters that are None are left out."""
        request = build_request(Call(method, path, json, params, headers), self.settings)
        outcome: Outcome
        for attempt in count():
            try:
                outcome = self._http.send(request)
            except httpx2.RequestError as error:
                outcome = error
            if (seconds := wait_before_retry(outcome, attempt, self.settings)) is None:
                break
            sleep(seconds)
        return read_reply(outcome, self.settings)

    def run(self, steps: Steps[T]) -> T:
        """Runs an operation to its end. A call's failure is raised inside the operation, which may handle it."""
        try:
            call = next(steps)
            while True:
                try:
                    reply = self.request(
                        call.method, call.path, json=call.json, params=call.params, headers=call.headers
                    )
                except MemgovError as error:
                    call = steps.throw(error)
                else:
                    call = steps.send(reply)
        except StopIteration as finished:
            return finished.value

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Awaiting:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        on_behalf_of: str | None = None,
        timeout: float = 30.0,
        retries: int = 3,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        self.settings = Settings.resolve(url, token, on_behalf_of, timeout, retries)
        self._http = httpx2.AsyncClient(transport=transport)

    async def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Calls any route. `path` is under /api/v1, and parameters that are None are left out."""
        request = build_request(Call(method, path, json, params, headers), self.settings)
        outcome: Outcome
        for attempt in count():
            try:
                outcome = await self._http.send(request)
            except httpx2.RequestError as error:
                outcome = error
            if (seconds := wait_before_retry(outcome, attempt, self.settings)) is None:
                break
            await sleep_async(seconds)
        return read_reply(outcome, self.settings)

    async def run(self, steps: Steps[T]) -> T:
        """Runs an operation to its end. A call's failure is raised inside the operation, which may handle it."""
        try:
            call = next(steps)
            while True:
                try:
                    reply = await self.request(
                        call.method, call.path, json=call.json, params=call.params, headers=call.headers
                    )
                except MemgovError as error:
                    call = steps.throw(error)
                else:
                    call = steps.send(reply)
        except StopIteration as finished:
            return finished.value

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
