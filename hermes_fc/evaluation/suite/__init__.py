"""The shipped tasks, and the made-up world that their tools look into."""
