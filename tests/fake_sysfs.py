"""Small trees for PMREC_SYSFS."""

from pathlib import Path

from harness import pmrec_json

INTEL_FORMATS = {
    "format/event": "config:0-7",
    "format/umask": "config:8-15",
    "format/edge": "config:18",
    "format/any": "config:21",
    "format/inv": "config:23",
    "format/cmask": "config:24-31",
    "format/offcore_rsp": "config1:0-63",
    "format/ldlat": "config1:0-15",
}


def make_sysfs(name, **pmus):
    """Writes each PMU's files under a new folder, and returns the environment that selects it."""
    root = Path(name).resolve()
    (root / "bus/event_source/devices").mkdir(parents=True)
    for pmu, files in pmus.items():
        for file, text in files.items():
            path = root / "bus/event_source/devices" / pmu / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
    # The names of this machine's own CPU, built in or from JSON or libpfm4, must not join them.
    return {
        "PMREC_SYSFS": root,
        "PMREC_CPUID": "Unlisted-0-0",
        "XDG_DATA_HOME": root,
        "LIBPFM_FORCE_PMU": "perf_raw",
    }


def intel():
    imc = {
        "cpumask": "0,4",
        "format/event": "config:0-7",
        "format/umask": "config:8-15",
        "events/cas_count_read": "event=0x04,umask=0x03",
        "events/cas_count_read.scale": "6.103515625e-5",
        "events/cas_count_read.unit": "MiB",
        "events/clockticks": "event=0x00",
    }
    return make_sysfs(
        "intel",
        cpu={
            "type": 4,
            **INTEL_FORMATS,
            "format/frontend": "config1:0-23",
            "format/acr_mask": "config2:0-63",
            "events/branch-instructions": "event=0xc4",
            "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
        },
        software={"type": 1},
        msr={"type": 10, "format/event": "config:0-63", "events/tsc": "event=0x00"},
        power={
            "type": 11,
            "cpumask": "0",
            "format/event": "config:0-7",
            "events/energy-cores": "event=0x01",
            "events/energy-cores.unit": "Joules",
            "events/energy-cores.scale": "2.5e-10",
        },
        uncore_imc_0={"type": 20, **imc},
        uncore_imc_2={"type": 22, **imc},
        uncore_imc_10={"type": 30, **imc},
        uncore_imc_free_running_0={
            "type": 40,
            "cpumask": "0",
            "format/event": "config:0-7",
            "events/read": "event=0xff",
            "events/clockticks": "event=0xfe",
        },
    )


def hybrid():
    return make_sysfs(
        "hybrid",
        cpu_core={
            "type": 4,
            "cpus": "0-3",
            **INTEL_FORMATS,
            "format/frontend": "config1:0-23",
            "events/slots": "event=0x00,umask=0x4",
        },
        cpu_atom={"type": 10, "cpus": "4-7", **INTEL_FORMATS},
        software={"type": 1},
    )


def encode(events, env=None):
    """What `pmrec list --encode` gives, with the config words as numbers."""
    return [
        {key: int(value, 16) if key.startswith("config") else value for key, value in row.items()}
        for row in pmrec_json("list", "--encode", events, env=env)
    ]


def fields(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]
