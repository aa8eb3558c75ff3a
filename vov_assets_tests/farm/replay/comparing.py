"""Asks the product and the truth the same questions about a made-up farm."""

from vov_assets_tests.sites import ask


def what_ifs_and_truths(farm, config, only=None):
    """By what-if, the row of `simulate` and the true mean wait."""
    what_ifs = {name: what_if for name, what_if in farm.what_ifs().items() if only is None or name in only}
    # The rows come in the order of the options' kinds.
    names = sorted(what_ifs, key=lambda name: ["--tokens", "--hosts", "--scale"].index(what_ifs[name].arguments[0]))
    _, _, *rows = ask("simulate", "--config", config, *(word for name in names for word in what_ifs[name].arguments))
    return {name: (row, farm.expected_wait(**what_ifs[name].changes)) for name, row in zip(names, rows, strict=True)}


def cause_errors(farm, config):
    """By cause, how far the report is from the truth, as a share of all waiting."""
    (ours,), truth = ask("report", "--config", config, "--by", "queue"), farm.true_causes()
    causes = ("license", "cores", "memory", "several", "other", "limit")
    return {cause: abs(ours[f"wait_{cause}_hours"] - truth[cause]) / ours["wait_hours"] for cause in causes}
