"""A backend that gives way to a second one when its server is unavailable."""

from collections.abc import Generator
from weakref import WeakSet

from hermes_core.cancel import Cancel
from hermes_core.errors import ServerUnavailableError
from hermes_core.events import ModelSwitched
from hermes_core.protocol import Backend, Piece, Request


class WithFallback:
    """Only the model call is made again, so no tool runs twice. A switch lasts for the turn."""

    def __init__(self, first: Backend, second: Backend) -> None:
        self._first, self._second = first, second
        self._switched_turns: WeakSet[Cancel] = WeakSet()  # Each turn has a Cancel of its own.
        self.model_name, self.template = first.model_name, first.template
        self.description = f"{first.description}, then {second.description}"

    def render(self, request: Request) -> str:
        return self._first.render(request)

    def count_tokens(self, request: Request) -> int:
        return self._first.count_tokens(request)

    def load(self) -> None:
        self._first.load()

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        if request.cancel not in self._switched_turns:
            try:
                yield from self._first.generate(request)
                return
            except ServerUnavailableError as error:
                self._switched_turns.add(request.cancel)
                yield ModelSwitched(self._second.description, str(error))
        yield from self._second.generate(request)
