"""Runs pymodbus's or asyncua's server on loopback, for the package rig.

Each line of input gets one line of JSON. "start" forks the server, which is quick
since its library is loaded, and "kill" ends it with SIGKILL. In between,
{"set": {TAG: VALUE}, "get": [TAG]} reaches the server's own copy of the values.
"""

import asyncio
import datetime
import json
import logging
import os
import select
import signal
import sys
import threading
import tty


class Modbus:
    """Serves 200 registers or bits of each table, as unit 1."""

    def __init__(self, config):
        from pymodbus import FramerType, datastore
        from pymodbus.client.mixin import ModbusClientMixin

        self.config, self.codec = config, ModbusClientMixin
        self.framer = (
            FramerType.SOCKET if config["kind"] == "modbus" else FramerType.RTU
        )
        tables = {
            name: datastore.ModbusSequentialDataBlock(1, [0] * 200)
            for name in ("di", "co", "ir", "hr")
        }
        self.device = datastore.ModbusDeviceContext(**tables)
        self.context = datastore.ModbusServerContext({1: self.device}, single=False)
        self.url = f"modbus{'+rtu' if self.framer == FramerType.RTU else ''}://127.0.0.1:{config['port']}"
        if config["kind"] == "rtu":
            self.line, theirs = cable()
            self.url = "modbus+rtu://" + theirs

    async def start(self):
        from pymodbus import server

        if self.config["kind"] == "rtu":
            self.server = server.ModbusSerialServer(
                self.context, port=self.line, baudrate=115200
            )
        else:
            address = ("127.0.0.1", self.config["port"])
            self.server = server.ModbusTcpServer(
                self.context, framer=self.framer, address=address
            )
        await self.server.serve_forever(background=True)

    def parse(self, tag):
        table, address, *rest = tag.split(":")
        function = {"coil": 1, "discrete": 2, "holding": 3, "input": 4}[table]
        kind = self.codec.DATATYPE[rest[0].upper()] if rest else None
        return function, int(address), kind, "little" if rest[1:] == ["cdab"] else "big"

    async def set(self, tag, value):
        function, address, kind, order = self.parse(tag)
        if kind is None:
            words = [bool(value)]
        else:
            words = self.codec.convert_to_registers(
                float(value) if "float" in tag else round(value), kind, order
            )
        self.device.setValues(function, address, words)

    async def get(self, tag):
        function, address, kind, order = self.parse(tag)
        if kind is None:
            return int(self.device.getValues(function, address, 1)[0])
        return self.codec.convert_from_registers(
            self.device.getValues(function, address, kind.value[1]), kind, order
        )


def cable():
    """Returns the two ends of a serial line."""
    (a, near), (b, far) = os.openpty(), os.openpty()
    tty.setraw(near)
    tty.setraw(far)

    def carry():
        while True:
            for end in select.select([a, b], [], [])[0]:
                os.write(a + b - end, os.read(end, 4096))

    threading.Thread(target=carry, daemon=True).start()
    return os.ttyname(near), os.ttyname(far)


class OPCUA:
    """Serves nodes such as ns=2;s=T:Float, which end in their type. A text sets a status, or "old" a timestamp."""

    def __init__(self, config):
        from asyncua import ua

        self.ua, self.url = ua, f"opc.tcp://127.0.0.1:{config['port']}"
        asyncio.run(self.load(config))

    async def load(self, config):
        from asyncua import Server
        from asyncua.crypto.permission_rules import User, UserRole

        class Users:
            def get_user(self, iserver, username=None, password=None, certificate=None):
                if not config["password"] or (username, password) == (
                    "wary",
                    config["password"],
                ):
                    return User(role=UserRole.User)
                return None

        ua, self.server = self.ua, Server(user_manager=Users())
        await self.server.init()
        self.server.set_endpoint(self.url)
        await self.server.register_namespace("urn:rig")
        policies = [ua.SecurityPolicyType.NoSecurity]
        if config["cert"]:
            await self.server.load_certificate(config["cert"])
            await self.server.load_private_key(config["key"])
            policies = [
                ua.SecurityPolicyType.Basic256Sha256_Sign,
                ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
            ]
        self.server.set_security_policy(policies)
        for tag in config["tags"]:
            node = await self.server.nodes.objects.add_variable(
                ua.NodeId.from_string(tag), "2:n", self.variant(tag, 0)
            )
            await node.set_writable("locked" not in tag)

    def variant(self, tag, value):
        kind = tag.rpartition(":")[2]
        convert = {"Float": float, "Double": float, "Boolean": bool, "String": str}.get(
            kind, round
        )
        return self.ua.Variant(convert(value), self.ua.VariantType[kind])

    async def start(self):
        await self.server.start()

    async def set(self, tag, value):
        ua, now, status = self.ua, datetime.datetime.now(datetime.UTC), "Good"
        if value == "old":
            value, now = 1, now - datetime.timedelta(hours=1)
        elif isinstance(value, str):
            value, status = 1, value
        data = ua.DataValue(
            self.variant(tag, value),
            ua.StatusCode(getattr(ua.StatusCodes, status)),
            now,
        )
        await self.server.write_attribute_value(ua.NodeId.from_string(tag), data)

    async def get(self, tag):
        return float(
            self.server.read_attribute_value(
                self.ua.NodeId.from_string(tag)
            ).Value.Value
        )


def say(reply):
    print(json.dumps(reply), flush=True)


async def serve(server):
    await server.start()
    lines = asyncio.StreamReader()
    asyncio.get_running_loop().add_reader(
        0, lambda: lines.feed_data(os.read(0, 65536) or b'"kill"\n')
    )
    say({})
    while (request := json.loads(await lines.readline())) != "kill":
        for tag, value in (request["set"] or {}).items():
            await server.set(tag, value)
        say({"values": [await server.get(tag) for tag in request["get"] or []]})
    os.kill(os.getpid(), signal.SIGKILL)


def main():
    logging.disable(logging.CRITICAL)
    config = json.loads(sys.argv[1])
    server = OPCUA(config) if config["kind"] == "opcua" else Modbus(config)
    say({"url": server.url})
    while os.read(0, 65536):
        if os.fork() == 0:
            asyncio.run(serve(server))
        if not os.WIFSIGNALED(os.wait()[1]):
            sys.exit("the server failed")
        say({})


main()
