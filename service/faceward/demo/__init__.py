"""`faceward demo`: public faces on a scratch server."""
