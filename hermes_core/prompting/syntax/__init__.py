"""How each family of models writes a call. Each renders, constrains and parses it."""
