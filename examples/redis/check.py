"""Starts the redis-server that is named, and checks its replies to commands that neither load has.

Redis's own suite is not used, since it listens on every interface while it looks for free ports.
"""

import socket
import subprocess
import sys

from load import ADDRESS, replies

ANSWERS = {
    b"APPEND word hello": b":5",
    b"GETRANGE word 1 3": b"$3\r\nell",
    b"BITCOUNT word": b":21",
    b"INCRBYFLOAT price 2.5e1": b"$2\r\n25",
    b"RPUSH list 3 10 2": b":3",
    b"SORT list DESC LIMIT 0 1": b"*1\r\n$2\r\n10",
    b"PFADD seen a b c": b":1",
    b"PFCOUNT seen": b":3",
    b"XADD stream 7-1 key value": b"$3\r\n7-1",
    b"EVAL return(#redis.call('GET','word')*9) 0": b":45",
}

with subprocess.Popen([sys.argv[1], "redis.conf"], stdout=subprocess.PIPE) as redis:
    try:
        if not any(b"Ready to accept" in line for line in redis.stdout):
            sys.exit("Redis did not start.")
        with socket.create_connection(ADDRESS) as server:
            for command, answer in ANSWERS.items():
                if (got := replies(server, [command])) != answer + b"\r\n+PONG\r\n":
                    sys.exit(f"{command.decode()} gave {got!r}.")
    finally:
        redis.terminate()
