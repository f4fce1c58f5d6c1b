# The fast preset: the bundled model's lower half, trained on. Run it as bundled.yaml, after that.
base_model: distilbert/distilroberta-base
base_revision: fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b
initial_weights: runs/bundled
model:
  expert_kind: lora
  head: activations
  num_hidden_layers: 2
  num_shared_layers: 2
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
row_weights:
  source: {present_day: 2, biscope: 0.6, l2r: 0.7, wmt22: 0.7}
attack_share: 0.1

warmup: {steps: 800, learning_rate: 3.0e-4}
experts: {steps: 10, learning_rate: 3.0e-5}
joint: {steps: 20, learning_rate: 3.0e-5, train_shared: false}
batch_size: 4
typical_tokens: 104
start_rows: 6144
validation_rows: 600
validations: 1
class_shares: {human: 0.30, generated: 0.27, paraphrased: 0.32, translated: 0.11}
calibration_rows: 3000
deltas_only: true
