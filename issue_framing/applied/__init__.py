"""The models at work on users' texts. The paper's experiments load none of this."""
