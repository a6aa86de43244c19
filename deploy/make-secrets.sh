#!/bin/sh
# Fills ./secrets with passwords, a master key and a TLS certificate. It replaces no file.
#
#     deploy/make-secrets.sh [NAME|ADDRESS]...      by which doors and browsers reach the server
set -eu
umask 077

names="DNS:localhost,IP:127.0.0.1,DNS:faceward" # The last is how the watcher calls the server.
for name in "$@"; do
    case "$name" in
        "" | -* | *[!A-Za-z0-9.:-]*) echo "'$name' is no host name or IP address." >&2 && exit 2 ;;
        *:*) names="$names,IP:$name" ;;
        *[!0-9.]*) names="$names,DNS:$name" ;;
        *) names="$names,IP:$name" ;;
    esac
done

mkdir -p secrets
chmod 700 secrets
cd secrets

[ -s master.key ] || openssl rand -base64 -out master.key 32
[ -s postgres.password ] || openssl rand -hex -out postgres.password 24
[ -s grafana.password ] || openssl rand -hex -out grafana.password 24
[ -s pg_service.conf ] || printf '[faceward]\npassword=%s\n' "$(cat postgres.password)" >pg_service.conf
[ -s webhook.secret ] || echo "whsec_$(openssl rand -base64 32)" >webhook.secret
# For you to fill, if you run the watcher.
touch camera.password mqtt.password
mkdir -p doors

new_key() {
    [ -s "$1" ] || openssl ecparam -genkey -name prime256v1 -noout -out "$1"
}
if [ ! -s ca.crt ]; then
    new_key ca.key
    openssl req -x509 -key ca.key -out ca.crt -days 3650 -subj "/CN=Faceward site authority" \
        -addext "keyUsage=critical,keyCertSign"
fi
if [ ! -s tls.crt ]; then
    new_key tls.key
    openssl req -x509 -CA ca.crt -CAkey ca.key -key tls.key -out tls.crt -days 825 \
        -subj "/CN=Faceward" -addext "subjectAltName=$names" \
        -addext "basicConstraints=critical,CA:FALSE" -addext "extendedKeyUsage=serverAuth"
elif openssl x509 -in tls.crt -noout -checkhost faceward | grep -q NOT; then
    echo "secrets/tls.crt stays as it is. The watcher needs the name 'faceward' in it:" \
        "delete it, and run this again with all your names." >&2
elif [ $# -gt 0 ]; then
    echo "secrets/tls.crt stays as it is. Delete it to get one for other names." >&2
fi

# Compose mounts each file with the owner and mode that it has here, and the containers run as
# other users. It is the folder's mode that keeps this machine's users out.
chmod 644 master.key postgres.password grafana.password pg_service.conf ca.crt tls.crt tls.key \
    camera.password mqtt.password webhook.secret
chmod -R a+rX doors
echo "Keep a copy of secrets/master.key elsewhere: without it the data and its backups are lost."
