# For a model that no other profile matches: the Hermes 2 Pro format.
scratch_pad: false
