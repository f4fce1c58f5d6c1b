# The fast preset.
#   ACCELERATE_USE_CPU=true torchrun --nproc-per-node 2 train.py --recipe recipes/fast.yaml \
#       --data CORPUS/train.parquet --validation-data CORPUS/validation.parquet --output runs/fast
# With one process, as on a GPU, add --batch-size 8.
base_model: distilbert/distilroberta-base
base_revision: fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b
model:
  expert_kind: lora
  head: activations
  num_hidden_layers: 4
  num_shared_layers: 4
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
# present_day has every class of each passage, so it holds no shortcut. The others are large and much alike.
row_weights:
  source: {present_day: 2, biscope: 0.6, l2r: 0.7, wmt22: 0.7}
attack_share: 0.1

warmup: {steps: 2500, learning_rate: 4.0e-4}
experts: {steps: 30, learning_rate: 4.0e-5}
joint: {steps: 60, learning_rate: 4.0e-5, train_shared: false}
batch_size: 4
typical_tokens: 104
start_rows: 2048
validation_rows: 600
validations: 1
# As in the validation file.
class_shares: {human: 0.30, generated: 0.27, paraphrased: 0.32, translated: 0.11}
calibration_rows: 3000
deltas_only: true
data_credit: >-
  Public research corpora, some with no stated licence, and text written by a Claude model. The model card of
  roberta-mod lists them.
