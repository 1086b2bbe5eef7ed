# What `hermes-fc tune` tries adding to the system prompt, one at a time.
- Write every value the way that the earlier ones are written, with the same codes and units.
- The earlier exchanges are only examples. Get fresh results for each new request.
- Take one step at a time, and go on until the whole request is done.
