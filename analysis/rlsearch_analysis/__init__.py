"""Statistics, plots and the report, from arrays and tables. Works without Ray.

Each name is loaded when it is first used, so that `rank` doesn't wait for Matplotlib.
"""

from importlib import import_module
from typing import Any

_NAMES = {
    "aggregates": ["aggregate_scores", "performance_profile", "probability_of_improvement", "sample_efficiency"],
    "bootstrap": ["bootstrap_interval", "bootstrap_means", "normality"],
    "comparison": ["compare_scores", "seeds_needed"],
    "curves": ["curve_bands"],
    "decisions": ["decide", "decision_rounds"],
    "effects": ["expected_best", "importances"],
    "estimates": [
        "chance_of_meeting",
        "describe",
        "interquartile_mean",
        "mean_interval",
        "prediction_interval",
        "tolerance_interval",
    ],
    "findings": ["Findings", "analyse"],
    "fitting": ["claim_probabilities", "fit_distributions"],
    "outliers": ["flag_outliers"],
    "ranking": ["rank"],
    "report": ["build_report"],
    "results": ["Results"],
    "scaling": ["scale_scores"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
