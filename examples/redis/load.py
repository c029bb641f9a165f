"""Sends a file's commands to Redis, 50 at a time, and prints a digest of all the replies.

With no file it only asks whether Redis answers.
"""

import hashlib
import socket
import sys

ADDRESS = ("127.0.0.1", 7379)  # as in redis.conf
PIPELINE = 50


def encoded(line):
    words = line.split()
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


def replies(server, lines):
    server.sendall(b"".join(map(encoded, [*lines, b"PING"])))
    received = b""
    while not received.endswith(b"+PONG\r\n"):
        received += server.recv(1 << 20) or sys.exit("Redis closed the connection.")
        if received.startswith(b"-") or b"\n-ERR" in received or b"\n-WRONGTYPE" in received:
            sys.exit(f"Redis refused a command: {received[:200]!r}")
    return received


def main():
    digest, lines = hashlib.sha256(), []
    if sys.argv[1:]:
        with open(sys.argv[1], "rb") as file:
            lines = file.readlines()
    with socket.create_connection(ADDRESS) as server:
        for start in range(0, len(lines) or 1, PIPELINE):
            digest.update(replies(server, lines[start : start + PIPELINE]))
    print(len(lines), "commands", digest.hexdigest())


if __name__ == "__main__":
    main()
