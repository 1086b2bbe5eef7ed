match: hermes-?3
scratch_pad: true
