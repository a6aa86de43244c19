#!/bin/sh
# Lists the calls and identifies a photo, with no protos at hand. Reflection needs the key too.
#
#     export FACEWARD_API_KEY=$(faceward key create front-door)
#     examples/grpcurl.sh PHOTO
set -eu
photo=$(base64 <"$1")
target=${FACEWARD_TARGET:-127.0.0.1:50051}

case "${FACEWARD_TLS_CA:+tls}:$target" in
    tls:*) transport="-cacert=$FACEWARD_TLS_CA" ;;
    :127.0.0.1:* | :localhost:*) transport=-plaintext ;;
    *) transport=-plaintext=false ;;
esac

call() {
    # grpcurl expands the variable itself, which keeps the key out of the list of processes.
    grpcurl "$transport" -max-time 10 -expand-headers \
        -H 'authorization: Bearer ${FACEWARD_API_KEY}' "$@"
}

call "$target" list faceward.v1.FacewardService >&2
printf '{"photo": "%s"}' "$photo" | tr -d '\n' |
    call -d @ "$target" faceward.v1.FacewardService/Identify
