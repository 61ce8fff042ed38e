"""The paper's figures, as it prints them. They only ever stand beside ours."""

RUNS = 3  # Behind each score.
SCORES = ("macro_p", "macro_r", "macro_f", "micro_f")
TABLE_5 = {
    "random": ("0.196", "0.198", "0.189", "0.196"),
    "majority": (None, None, None, "0.307"),
    "forest": ("0.496", "0.335", "0.267", "0.279"),
    "lstm": ("0.512", "0.510", "0.503", "0.521"),
    "multitask": ("0.526", "0.525", "0.505", "0.534"),
    "adversarial": ("0.533", "0.534", "0.515", "0.548"),
}
GAINS = {
    ("lstm", "forest"): "+0.242",
    ("multitask", "lstm"): "+0.013",
    ("adversarial", "lstm"): "+0.027",
}
ERROR_REDUCTION = "5.6%"
BEST_F_BY_FRAME = {"1": "0.529", "13": "0.499", "5": "0.625", "6": "0.298", "7": "0.655"}
AGREEMENT = {"Macro-F, one way": "0.73", "Macro-F, the other way": "0.70", "Cohen's κ": "0.71"}

SIZES = {
    "news": "10,480",
    "tweets": "1,636",
    "quality": "3,785",
    "unlabelled": "4,731",
    "forum dev": "176",
    "forum test": "692",
}
MULTI_LABEL = {"news": "45", "tweets": "554", "forum test": "67"}
CLASS_COUNTS = {
    "news": {"1": "1,088", "13": "1,959", "5": "2,023", "6": "924", "7": "890"},
    "tweets": {"1": "73", "13": "300", "5": "137", "6": "27", "7": "174"},
    "forum test": {"1": "78", "13": "96", "5": "234", "6": "166", "7": "186"},
    "quality": {"0": "1,350", "1": "2,435"},
}

# How each sentence of Table 4 begins, and the frames that these systems gave it.
EXAMPLE_SYSTEMS = ("adversarial", "multitask", "lstm")
EXAMPLES = {
    "But , star gazer": ("5", "5", "7"),
    "Gun control is about preventing": ("6", "5", "1"),
    "First , you warn me": ("7", "5", "1"),
    "So I do n't see restrictions": ("6", "6", "6"),
}
