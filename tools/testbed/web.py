"""Calling a real server over HTTP."""

import httpx

RPC = "/faceward.v1.FacewardService/"


def web_client(server, secret=None, *, scheme="http", **options):
    """With the admin's key, unless another is given. An empty one sends none."""
    secret = server.admin_key if secret is None else secret
    return httpx.Client(
        base_url=f"{scheme}://{server.http}",
        headers={"authorization": f"Bearer {secret}"} if secret else {},
        **{"timeout": 120, "trust_env": False, **options},
    )
