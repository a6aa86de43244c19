"""Faceward tells a door who is standing at it, or that it does not know them."""

from faceward.client import Applicant, Client, Decision, Identification, Liveness
from faceward.errors import FacewardError, Reason

__all__ = [
    "Applicant",
    "Client",
    "Decision",
    "FacewardError",
    "Identification",
    "Liveness",
    "Reason",
]
