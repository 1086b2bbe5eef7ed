"""Our messages in other programs' formats: OpenAI's, Anthropic's and ShareGPT."""
