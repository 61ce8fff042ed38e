"""From text to vectors: tokens, word vectors, the LSTM and the Conneau sentence encoder."""
