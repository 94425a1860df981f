"""One training step of Qwen3-8B with two layers, random weights and Liger's kernels, as it is written for a GPU."""

import torch
from liger_kernel.transformers import apply_liger_kernel_to_qwen3
from transformers import AutoModelForCausalLM, Qwen3Config

apply_liger_kernel_to_qwen3()
config = Qwen3Config(
    hidden_size=4096,
    intermediate_size=12288,
    num_attention_heads=32,
    num_key_value_heads=8,
    head_dim=128,
    num_hidden_layers=2,
)
with torch.device("cuda"):
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).train()
tokens = torch.randint(config.vocab_size, (1, 128), device="cuda")
model(input_ids=tokens, labels=tokens, use_cache=False).loss.backward()
torch.optim.SGD(model.parameters(), lr=1e-3).step()
