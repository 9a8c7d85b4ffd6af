"""Hugging Face decoders in JAX: their influence, mixing and kernels."""
