# The bundled model. It goes on from roberta-mod-0.3, which ships, and which recipes/bundled-0.3.yaml trains.
#   ACCELERATE_USE_CPU=true torchrun --nproc-per-node 2 train.py --recipe recipes/bundled.yaml \
#       --data CORPUS/train.parquet --validation-data CORPUS/validation.parquet --output runs/bundled
# With one process, as on a GPU, add --batch-size 8.
base_model: FacebookAI/roberta-base
base_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
initial_weights: roberta-mod-0.3
initial_experts: true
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
# These favour present_day, which holds no shortcut. A weight above 1 would change the rows that are set aside for
# thresholds to ones that the first weights were trained on.
row_weights:
  source: {
    biscope: 0.2, l2r: 0.25, wmt22: 0.3,
    adadetect: 0.5, bbc_news: 0.5, broken_telephone: 0.5, docmt_llm: 0.5, evobench: 0.5, faid: 0.5,
    ghostbuster_human: 0.5, hart: 0.5, imbd: 0.5, l2d: 0.5, raidar: 0.5, wmt21: 0.5, wmt_windows: 0.5,
  }
attack_share: 0.15

# A text passes five shared layers, which the warm-up adapts, so most of the steps go there.
warmup: {steps: 1600, learning_rate: 4.0e-4}
experts: {steps: 15, learning_rate: 3.0e-5}
joint: {steps: 30, learning_rate: 3.0e-5, train_shared: false}
batch_size: 4
typical_tokens: 104
start_rows: 512
validation_rows: 600
validations: 1
# As in the validation file.
class_shares: {human: 0.30, generated: 0.27, paraphrased: 0.32, translated: 0.11}
calibration_rows: 3000
deltas_only: true
data_credit: >-
  Public research corpora, some with no stated licence, and text written by a Claude model. The model card of
  roberta-mod lists them.
