# What `tune` adds. First: hermes-fc tune --data train --out benchmarks/train.yml
data: test
grid: {model_path: HuggingFaceTB/SmolLM3-3B, max_new_tokens: 200}
cells:
  - {}
  - {config: train.yml, fewshot_style: turns, fewshot_select: random, num_fewshot: 3}
  - {config: train.yml, fewshot_style: turns, fewshot_select: similar, num_fewshot: 3}
  - {config: train.yml}
