# What each setting does to accuracy on the shipped suite. The first cell is the defaults.
data: reporting
cells:
  - {num_fewshot: 0}
  - {num_fewshot: 1}
  - {num_fewshot: 3}
  - {num_fewshot: 5}
  - {scratch_pad: true}
  - {grammar: false}
  - {quant: none}
grid: {max_new_tokens: 400}
