"""Faceward tells a door who is standing at it, or that it does not know them."""

from faceward.client import Applicant, Client, Decision, Identification
from faceward.errors import FacewardError, Reason

__all__ = ["Applicant", "Client", "Decision", "FacewardError", "Identification", "Reason"]
