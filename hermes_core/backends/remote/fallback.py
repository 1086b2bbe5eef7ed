"""A backend that gives way to a second one when its server is unavailable."""

from collections.abc import Generator
from weakref import WeakSet

from hermes_core.backends.wrapper import BackendWrapper
from hermes_core.cancel import Cancel
from hermes_core.errors import ServerUnavailableError
from hermes_core.events import ModelSwitched
from hermes_core.protocol import Backend, Piece, Request


class WithFallback(BackendWrapper):
    """Only the model call is made again, so no tool runs twice. A switch lasts for the turn."""

    def __init__(self, first: Backend, second: Backend) -> None:
        super().__init__(first)
        self._second, self.description = second, f"{first.description}, then {second.description}"
        self._switched_turns: WeakSet[Cancel] = WeakSet()  # Each turn has a Cancel of its own.

    def generate(self, request: Request) -> Generator[Piece, None, None]:
        if request.cancel not in self._switched_turns:
            try:
                yield from self._backend.generate(request)
                return
            except ServerUnavailableError as error:
                self._switched_turns.add(request.cancel)
                yield ModelSwitched(self._second.description, str(error))
        yield from self._second.generate(request)
