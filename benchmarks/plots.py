"""Plots of `runs[model][data set]`."""

import numpy as np
from matplotlib.figure import Figure


def learning_curves(runs, path):
    names = list(next(iter(runs.values())))
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(2, 4, place, title=name, xscale="log")
        for model, by_set in runs.items():
            seen = np.arange(1, len(by_set[name].hits) + 1)
            axes.plot(seen[49:], 100 * (by_set[name].hits.cumsum() / seen)[49:], label=model, linewidth=1.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="lower right", bbox_to_anchor=(0.97, 0.2))
    figure.supxlabel("Events")
    figure.supylabel("Accuracy so far, %")
    figure.savefig(path, dpi=80)


def reliability(runs, path):
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Probability given to the prediction", ylabel="Share that was right")
    axes.plot([0.5, 1], [0.5, 1], ":", color="grey", label="Calibrated")
    for model, by_set in runs.items():
        confidences = np.concatenate([run.confidences for run in by_set.values()])
        hits = np.concatenate([run.hits for run in by_set.values()])
        bins = [np.digitize(confidences, np.linspace(0.5, 0.95, 10)) == i for i in range(1, 11)]
        axes.plot([confidences[b].mean() for b in bins], [hits[b].mean() for b in bins], "o-", label=model)
    axes.legend()
    figure.savefig(path, dpi=80)
