# A small ALiBi decoder. The numbers are illustrative, and come from no trained model.
sequence_length: 256
num_layers: 12
attention_config:
  num_heads: 4
  alibi_slopes: [[0.25, 0.0625, 0.015625, 0.00390625]]
content_config:
  diagonal_scores: [[1.0, 0.5, 0.0, -1.0]]
  base_scores: [[0.0]]
lambda_schedule_config:
  schedule_type: power_decay
  lambda_0: 0.45
  beta: 0.5
