"""The task's items, as text and as token ids."""
