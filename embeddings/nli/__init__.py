"""Pre-training the encoder on natural language inference."""
