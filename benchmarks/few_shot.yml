# What `tune` adds. It needs train.yml, from:
# hermes-fc tune --data train --budget 162 --max_new_tokens 400 --out benchmarks/train.yml
data: test
grid: {model_path: HuggingFaceTB/SmolLM3-3B, max_new_tokens: 200}
cells:
  - {}
  - {config: train.yml, fewshot_style: turns, fewshot_select: random, num_fewshot: 3}
  - {config: train.yml, fewshot_style: turns, fewshot_select: similar, num_fewshot: 3}
  - {config: train.yml}
