"""sysfs trees and vendor tables for planning: small made-up ones, and the shared real ones."""
import json
import tarfile
from pathlib import Path

from harness import SHARED, rec, run

TABLES = SHARED / "data/pmu-events/arch"
INTEL = {
    "event": "config:0-7",
    "umask": "config:8-15",
    "edge": "config:18",
    "cmask": "config:24-31",
    "ldlat": "config1:0-15",
}


def write_sysfs(pmus, folder="sys", cpus=4):
    """pmus maps a name to its files; "format" and "events" map to theirs."""
    files = {"devices/system/cpu/online": f"0-{cpus - 1}"}
    for cpu in range(cpus):
        files[f"devices/system/cpu/cpu{cpu}/topology/physical_package_id"] = cpu // 2
        files[f"devices/system/cpu/cpu{cpu}/topology/core_id"] = cpu % 2
    for pmu, own in ({"software": {"type": 1}} | pmus).items():
        for name, value in own.items():
            for leaf, text in value.items() if isinstance(value, dict) else [("", value)]:
                files[f"bus/event_source/devices/{pmu}/{name}/{leaf}".rstrip("/")] = text
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(f"{text}\n")
    return folder


def unpack(archive):
    with tarfile.open(archive) as tar:
        tar.extractall("unpacked")
    return Path("unpacked") / archive.name.removesuffix(".tar.gz")


def dry_run(*args, sysfs="sys", **how):
    return json.loads(rec("--dry-run", "--sysfs", sysfs, *args, **how).stdout)


def rec_on_made_up_pmus(*args):
    """Needs root. Whether or not this machine can count them, the events are in the file."""
    devices = "/sys/bus/event_source/devices"
    script = f'mount --bind .{devices} {devices} && exec rec "$@"'
    return run("unshare", "-m", "sh", "-c", script, "-", *args)


def planned(*args, fields=("name", "pmu", "config"), **how):
    return [tuple(event[field] for field in fields) for event in dry_run(*args, **how)["events"]]


def groups(*args, **how):
    found = {}
    for name, group in planned(*args, fields=("name", "group"), **how):
        found.setdefault(group, []).append(name)
    return list(found.values())
