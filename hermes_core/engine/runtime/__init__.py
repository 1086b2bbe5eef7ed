"""Running a loaded model: the scheduler, the cache and attention."""
