"""The compared methods. The command line imports this for its help, so it loads nothing."""

CLASS_METHODS = ("CLASS", "CLASS-R", "CLASS-W4", "CLASS-R-W4", "CLASS-LR", "CLASS-R-LR")
BASELINES = ("RANK", *CLASS_METHODS)
METHODS = ("nearest", *BASELINES, "sBM-T", "sBM", "default")
