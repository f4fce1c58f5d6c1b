# The preset roberta-mod-0.3, from which the bundled model is trained on.
#   python train.py --recipe recipes/bundled-0.3.yaml --data CORPUS/train.parquet \
#       --validation-data CORPUS/validation.parquet --output runs/bundled-0.3
base_model: FacebookAI/roberta-base
base_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
model:
  expert_kind: lora
  num_hidden_layers: 6
  num_shared_layers: 5
  num_experts_per_text: 2
  lora_rank: 16

expert_column: domain
expert_corpora:
  news: [news]
  scholarly: [academic, essay, reference]
  creative: [creative]
  everyday: [informal, reviews]
balance_column: domain
balance_strength: 0.5

# A text passes five shared layers, which the warm-up adapts, so most of the steps go there.
warmup: {steps: 1500, learning_rate: 4.0e-4}
experts: {steps: 40, learning_rate: 6.0e-5}
joint: {steps: 120, learning_rate: 5.0e-5}
typical_tokens: 112
start_rows: 1024
validation_rows: 600
validations: 2
# As in the validation file.
class_shares: {human: 0.30, generated: 0.27, paraphrased: 0.32, translated: 0.11}
calibration_rows: 3000
deltas_only: true
