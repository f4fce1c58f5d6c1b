# A few minutes on two cores: a small mixture, to try a corpus or a setting.
model:
  num_hidden_layers: 3
  num_shared_layers: 2
  lora_first_layer: 1
warmup: {steps: 100}
experts: {steps: 8}
joint: {steps: 20}
typical_tokens: 80
max_tokens: 256
start_rows: 800
validation_rows: 200
validations: 1
calibration_rows: 320
