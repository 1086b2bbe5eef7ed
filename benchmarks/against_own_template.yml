# The defaults against the model's own template with plain generation. Give BFCL's files as --data.
rows: odd
limit: 12
cells:
  - {profile: no_profile.yml, grammar: false}
  - {}
grid: {model_path: HuggingFaceTB/SmolLM3-3B, max_new_tokens: 400}
