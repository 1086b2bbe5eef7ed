"""From a run to its verdict, and from verdicts to statistics."""
