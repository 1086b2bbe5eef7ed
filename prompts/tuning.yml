# What `hermes-fc tune` says to the model that explores your tools.

explore: |-
  You are new to a system, and want an overview of what it holds: its lists, names and structure.
  The calls so far, and their results:
  {results}

  The function {name}: {description}
  Write up to {count} new calls of {name} that add to the overview. Use names from the results.
  Start with the widest call, which lists or describes everything.
