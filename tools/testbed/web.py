"""Calling a real server over HTTP."""

import httpx

RPC = "/faceward.v1.FacewardService/"


def web_client(server, secret=None, tls=None):
    """Sends the admin's key, another, or with an empty one none. `tls` is an SSLContext."""
    secret = server.admin_key if secret is None else secret
    return httpx.Client(
        base_url=f"{'https' if tls else 'http'}://{server.http}",
        headers={"authorization": f"Bearer {secret}"} if secret else {},
        timeout=120,
        trust_env=False,
        verify=tls or False,  # Loading the public authorities takes longer than most calls.
    )
