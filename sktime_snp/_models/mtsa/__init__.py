"""The MTSA-SNN models."""
