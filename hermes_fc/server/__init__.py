"""`hermes-fc serve`: the model behind OpenAI's Chat Completions and Responses routes."""
