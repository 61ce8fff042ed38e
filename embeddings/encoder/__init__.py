"""The LSTM, and the BiLSTM-max sentence encoder in DyNet and in NumPy."""
