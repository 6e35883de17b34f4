"""Runs in a pod: makes each call that standard input lists, and prints their statuses."""

import json
import sys

import grpc


def knock(address, method, request, tls, name=""):
    options = [("grpc.use_local_subchannel_pool", 1)]
    options += [("grpc.ssl_target_name_override", name)] if name else []
    pems = [tls[file].encode() for file in ("ca.crt", "tls.key", "tls.crt") if file in tls]
    channel = (
        grpc.secure_channel(address, grpc.ssl_channel_credentials(*pems), options)
        if tls
        else grpc.insecure_channel(address, options)
    )
    metadata = [("authorization", f"Bearer {tls['token']}")] if "token" in tls else []
    call = channel.stream_stream(method)(iter([bytes.fromhex(request)]), 20, metadata)
    try:
        next(call)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


print(json.dumps({what: knock(*call) for what, call in json.load(sys.stdin).items()}))
