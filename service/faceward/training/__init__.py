"""Fits the constants of a neural space to one network, from a folder's faces."""

from faceward.training.fit import Fit, FitReport, fit_constants

__all__ = ["Fit", "FitReport", "fit_constants"]
