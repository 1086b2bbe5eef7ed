"""The base of the benchmarks' backends, which follow a script and have no weights or prompt."""


class NoModel:
    model_name = description = "no model"
    template = identity = max_context = None

    def render(self, request):
        return ""

    def count_tokens(self, request):
        return 0

    def load(self):
        pass
