"""The client's call for signing in to the console."""

from faceward.client.base import Calls
from faceward.v1 import sessions_pb2 as pb


class SessionCalls(Calls):
    def create_sign_in_link(self) -> pb.CreateSignInLinkResponse:
        """A link that signs a browser in to the console with this client's key, once."""
        return self._call(self._stub.CreateSignInLink, pb.CreateSignInLinkRequest())
