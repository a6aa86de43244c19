"""Faceward tells a door who is standing at it, or that it does not know them."""

from faceward.client import Applicant, Client, Decision, Details, Identification, Liveness
from faceward.errors import FacewardError, Reason

__all__ = [
    "Applicant",
    "Client",
    "Decision",
    "Details",
    "FacewardError",
    "Identification",
    "Liveness",
    "Reason",
]
