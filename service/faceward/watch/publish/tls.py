"""Whom a publisher trusts, and how it proves who it is."""

import ssl

from faceward.errors import FacewardError, Reason
from faceward.watch.door_settings import PublishSettings


def tls_context(settings: PublishSettings) -> ssl.SSLContext:
    file = settings.publish_ca
    try:
        context = ssl.create_default_context(cafile=file)
        if file := settings.publish_cert:
            context.load_cert_chain(file)
    except OSError as error:
        message = f"{file} cannot be read as a PEM certificate: {error.strerror}."
        raise FacewardError(Reason.INVALID_SETTING, message) from None
    return context
