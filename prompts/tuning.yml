# What `hermes-fc tune` says to the model that explores your tools and writes requests for them.

explore: |-
  You are new to a system, and want an overview of what it holds: its lists, names and structure.
  The calls so far, and their results:
  {results}

  The function {name}: {description}
  Write up to {count} new calls of {name} that add to the overview. Use names from the results.
  Start with the widest call, which lists or describes everything.
requests: |-
  An assistant has these functions:
  {tools}

  Some of what they return:
  {results}

  Some requests from its users:
  {requests}

  Write {count} other short questions that a user might ask about this data. Each has one exact
  answer, which the assistant must look up. Use real names from the data, and name no function.
nothing_yet: (none)
