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
    ("adversarial", "multitask"): "+0.014",
}
LEAD_OVER_FRAME_6 = "+0.201"  # Of the next hardest frame, in each one's best system.
ERROR_REDUCTION = "5.6%"
BEST_F_BY_FRAME = {"1": "0.529", "13": "0.499", "5": "0.625", "6": "0.298", "7": "0.655"}
AGREEMENT = {"Macro-F, one way": "0.73", "Macro-F, the other way": "0.70", "Cohen's κ": "0.71"}

_KEYS = ("all", "with several labels", "1", "13", "5", "6", "7")
COUNTS: dict[str, dict[str, str]] = {
    "news": dict(
        zip(_KEYS, ("10,480", "45", "1,088", "1,959", "2,023", "924", "890"), strict=True)
    ),
    "all tweets": {"all": "1,636", "with several labels": "554"},
    "tweets": {"1": "73", "13": "300", "5": "137", "6": "27", "7": "174"},
    "forum dev": {"all": "176"},
    "forum test": dict(zip(_KEYS, ("692", "67", "78", "96", "234", "166", "186"), strict=True)),
    "unlabelled": {"all": "4,731"},
    "quality": {"all": "3,785", "0": "1,350", "1": "2,435"},
}

# How each sentence of Table 4 begins, and the frames that these systems gave it.
EXAMPLE_SYSTEMS = ("adversarial", "multitask", "lstm")
EXAMPLES = {
    "But , star gazer": ("5", "5", "7"),
    "Gun control is about preventing": ("6", "5", "1"),
    "First , you warn me": ("7", "5", "1"),
    "So I do n't see restrictions": ("6", "6", "6"),
}
