"""Files on disk: the user's, the prompts' and the caches."""
