# The paper's model: whole RoBERTas as experts, with nothing shared. It wants a GPU.
# The paper gives the batch, the rate, the length and the epochs; it states neither M nor k.
base_model: FacebookAI/roberta-base
model:
  expert_kind: full
  num_hidden_layers: 12
  num_shared_layers: 0
  share_embeddings: false
  num_experts_per_text: 2
  head: roberta
  hidden_dropout_prob: 0.1
  attention_probs_dropout_prob: 0.1
expert_column: domain

warmup: {steps: 0}
experts: {epochs: 3}
joint: {epochs: 3}
learning_rate: 1.0e-5
batch_size: 16
gradient_accumulation: 1
typical_tokens: 512
max_tokens: 512
fit_temperature: false
