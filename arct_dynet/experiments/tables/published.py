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
    ("CORR", "half"): ("0.8410", "0.5389", "56.07%"),
    ("CORR", "unbalanced"): ("0.9368", "0.5750", "62.92%"),
}
# The paper's CORR-Half row averages 403 rows of the authors' log, of which 200 repeat CORR-Full.
# The row above has the means of the next 200, which were trained on half.
PRINTED_CORR_HALF = "0.8287, 0.5649 and 46.70%"
SUBMISSION, SUBMISSION_MEAN = "0.590", "0.5924"
# Each one's title, experiment, test accuracy and number of runs.
OTHER_MODELS = (
    ("COMP (Figure 3)", "t512fwcomp", "0.6443", 200),
    ("COMP-RW (Figure 3)", "t640fwcomprw2", "0.6060", 200),
    ("Submission, mean of 20 runs", "compX", SUBMISSION_MEAN, 20),
    ("Submission, the submitted run", "compX", SUBMISSION, 1),
)
# Each claim with its two experiments, its measure, and the first's gain by the paper's figures.
CLAIMS = (
    ("Transfer beats a random encoder", "t512fwcomp", "r512fwcomp", "test", "+0.0262"),
    ("COMP beats CORR", "t512fwcomp", "t512fwcompc", "test", "+0.0531"),
    ("COMP beats COMP-RW", "t512fwcomp", "t640fwcomprw2", "test", "+0.0383"),
    ("COMP on half the data beats CORR on all", "t512fwcompHalf", "t512fwcompc", "test", "+0.0420"),
    ("CORR overfits more than COMP", "t512fwcompc", "t512fwcomp", "overfit", "+0.0125"),
    ("Unbalancing makes CORR overfit", "t512fwcompcN", "t512fwcompc", "overfit", "+0.2498"),
    ("Unbalancing leaves COMP as it was", "t512fwcompN", "t512fwcomp", "test", "−0.0090"),
    ("COMP beats the linear baseline", "t512fwcomp", "t512fwlin", "test", ""),
)
LEAD_OF_SMALLEST_RANDOM = "+0.0025"

PARAMETERS = {"t512fwcomp": "6,541,057", "t512fwcompc": "6,543,106"}
WORD_VECTOR_VALUES = 1_632_000
ITEMS = {"train": "1,210", "dev": "316", "test": "444"}
NEGATION = ("about 70%", "25%", "26%")  # Items with one, and correct in positions 0 and 1.
