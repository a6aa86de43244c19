"""The Python client. It loads gRPC and the stubs, and nothing heavier."""

from faceward.client.applicant import Applicant
from faceward.client.client import Client
from faceward.client.details import Details
from faceward.client.values import Decision, Identification, Liveness

__all__ = ["Applicant", "Client", "Decision", "Details", "Identification", "Liveness"]
