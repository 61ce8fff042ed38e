"""The paper's figures, as it prints them. They only ever stand beside ours."""

# For each size: the random and the transferred encoder, their relative difference and Welch's p.
TABLE_1 = {
    2048: ("0.5975", "0.5942", "−0.55%", "1.72e-1"),
    1024: ("0.6058", "0.6025", "−0.54%", "1.05e-1"),
    512: ("0.6181", "0.6443", "+4.24%", "9.68e-41"),
    300: ("0.6285", "0.6260", "−0.40%", "1.41e-1"),
    100: ("0.6310", "0.6329", "+0.30%", "2.89e-1"),
}
# For each model and training set: train accuracy, test accuracy and overfit.
TABLE_2 = {
    ("COMP", "full"): ("0.8807", "0.6443", "36.69%"),
    ("COMP", "half"): ("0.8925", "0.6332", "40.95%"),
    ("COMP", "unbalanced"): ("0.9109", "0.6353", "43.38%"),
    ("CORR", "full"): ("0.8155", "0.5912", "37.94%"),
    ("CORR", "half"): ("0.8287", "0.5649", "46.70%"),
    ("CORR", "unbalanced"): ("0.9368", "0.5750", "62.92%"),
}
# The paper's CORR-Half row averages 403 rows of the authors' log, of which 200 repeat CORR-Full.
# These are the means of the next 200, which were trained on half.
TRUE_CORR_HALF = ("0.8410", "0.5389", "56.07%")
GAIN_OF_TRANSFER, GAIN_OVER_CORR, GAIN_OVER_REASON_ONLY = "+0.0262", "+0.0531", "+0.0383"
REASON_ONLY, SUBMISSION = "0.6060", "0.590"
SUBMISSION_MEAN, SUBMISSION_RUNS = "0.5924", 20  # Of runs with the submission's settings.

PARAMETERS = {"comp": "6,541,057", "corr": "6,543,106"}
WORD_VECTOR_VALUES = 1_632_000
ITEMS = {"train": "1,210", "dev": "316", "test": "444"}
WITH_NEGATION, NEGATED_CORRECT = "about 70%", ("25%", "26%")  # In positions 0 and 1.
