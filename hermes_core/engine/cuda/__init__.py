"""The fast pass for NVIDIA cards: paged attention, replayed from CUDA graphs."""
