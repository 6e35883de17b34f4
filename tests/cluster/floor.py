"""Runs in a pod: one step with the history or the page, whose result it prints."""

import json
import ssl
import sys
import urllib.request

from cutwatch.client import Client, Context
from cutwatch.simulator.faults import Fault
from cutwatch.simulator.lathe import Lathe

MACHINE = "watched-marked"


def mark(client):
    """Leaves an armed machine with a red tool, and an alarm that waits."""
    lathe = Lathe(first_pass=1, vb_mm=0.36)
    client.arm(MACHINE, "lead")
    with client.stream(MACHINE) as stream:
        stream.send(lathe.read(6000).samples, context=Context(tool="T1"))
        lathe.inject(Fault.CHATTER)
        stream.send(lathe.read(2000).samples, context=Context(execution="EXECUTION_STATE_RUNNING"))
        stream.send(lathe.read(100).samples, context=Context(execution="EXECUTION_STATE_OFF"))
    return marks(client)


def marks(client):
    state = client.state(MACHINE)
    alarms = sorted(alarm.alarm_id for alarm in state.alarms)
    return [state.arming.armed, alarms, [[t.tool, t.verdict.vb_mm] for t in state.tools]]


def cuts(client, since_ns):
    found = [cut.report for cut in client.cuts() if cut.report.end_time_ns > int(since_ns)]
    return sorted([cut.machine, cut.start_hop] for cut in found if cut.machine != MACHINE)


def page(client, url, password):
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile="admin/ca.crt"))
    browser = urllib.request.build_opener(trust, urllib.request.HTTPCookieProcessor())
    content = json.dumps({"name": "lead", "password": password}).encode()
    headers = {"Content-Type": "application/json"}
    cookie = browser.open(urllib.request.Request(f"{url}/api/sign-in", content, headers))
    states = json.load(browser.open(f"{url}/api/overview"))["states"]
    return ["Secure" in cookie.headers["Set-Cookie"], [state["machine"] for state in states]]


with Client("cutwatch:50443", "admin") as connected:
    print(json.dumps(globals()[sys.argv[1]](connected, *sys.argv[2:])))
