# The paper's design at a size for two cores, for comparing methods: benchmarks/mixture_paper.py.
# The two shared layers stay as pretrained, so all that is learnt belongs to one expert or to the gate.
model:
  num_hidden_layers: 4
  num_shared_layers: 2
  lora_first_layer: 2
  num_experts_per_text: 2
warmup: {steps: 0}
experts: {steps: 30}
joint: {steps: 90}
typical_tokens: 96
max_tokens: 128
start_rows: 800
validation_rows: 200
validations: 1
calibration_rows: 0
fit_temperature: false
