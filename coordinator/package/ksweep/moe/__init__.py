"""Tunes the `fused_moe_kernel` of vLLM or SGLang for a model. docs/moe.md has the manual."""
