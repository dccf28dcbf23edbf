"""Changes a model without training it."""
