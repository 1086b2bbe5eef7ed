"""A backend that passes all but `generate` on to another."""

from hermes_core.protocol import Backend


class BackendWrapper:
    def __init__(self, backend: Backend) -> None:
        self._backend, self.template = backend, backend.template
        self.model_name, self.description = backend.model_name, backend.description
        self.render, self.count_tokens = backend.render, backend.count_tokens
        self.max_context = backend.max_context
        self.load, self.identity = backend.load, backend.identity
