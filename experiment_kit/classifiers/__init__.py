"""What the models for users' own data share."""
