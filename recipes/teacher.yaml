# The teacher of the bundled models. It is not shipped.
#   python train.py --recipe recipes/teacher.yaml --data CORPUS/train.parquet \
#       --validation-data CORPUS/validation.parquet --output runs/teacher
base_model: FacebookAI/roberta-large
base_revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
method: single
model:
  expert_kind: full
  head: activations
  num_hidden_layers: 18
  num_shared_layers: 18
  hidden_dropout_prob: 0.1

balance_column: domain
row_weights:
  source: {present_day: 2, biscope: 0.6, l2r: 0.7, wmt22: 0.7}
attack_share: 0.1

joint: {steps: 1600, learning_rate: 3.0e-5}
batch_size: 64
gradient_accumulation: 1
typical_tokens: 112
start_rows: 2048
validations: 1
save_every: 5000
