"""Rewrites Berth's table of EC2 instance types from the data in the `moto` package.

pip install --no-deps moto
python -m tests.simulator.autoscaling.karpenter.derive_ec2_table
"""

import csv
import gzip
import json
from importlib import metadata
from pathlib import Path

from simulator.autoscaling.karpenter import ec2

SOURCE = "moto/ec2/resources/instance_types.json.gz"
ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}
CREDIT = """\
# EC2's instance types, derived by tests/simulator/autoscaling/karpenter/derive_ec2_table.py
# from {source} in moto {version} (https://github.com/getmoto/moto).
# moto is Copyright 2012 Steve Pulec, and under the Apache License 2.0. Columns were selected and
# reformatted. Memory is in MiB, disks are in GB, and bandwidth is in Mbit/s.
"""


def row(info):
    """Turn one entry of EC2's DescribeInstanceTypes into a row, or None if it can't be a node."""
    processor, network, ebs = info["ProcessorInfo"], info["NetworkInfo"], info["EbsInfo"]
    known = [ARCHITECTURES[it] for it in processor["SupportedArchitectures"] if it in ARCHITECTURES]
    if not known:
        return None
    cards, disks = network["NetworkCards"], info.get("InstanceStorageInfo", {})
    gpu = _first(info, "GpuInfo", "Gpus")
    neuron = _first(info, "NeuronInfo", "NeuronDevices")
    accelerator = neuron or _first(info, "InferenceAcceleratorInfo", "Accelerators")
    is_optimized = ebs["EbsOptimizedSupport"] == "default"
    return {
        "name": info["InstanceType"],
        "arch": known[0],
        "cpu": info["VCpuInfo"]["DefaultVCpus"],
        "memory": info["MemoryInfo"]["SizeInMiB"],
        "interfaces": cards[network["DefaultNetworkCardIndex"]]["MaximumNetworkInterfaces"],
        "addresses": network["Ipv4AddressesPerInterface"],
        "spot": int("spot" in info["SupportedUsageClasses"]),
        "on-demand": int("on-demand" in info["SupportedUsageClasses"]),
        "cpu-manufacturer": _label(processor.get("Manufacturer")),
        "cpu-sustained-clock-speed-mhz": round(processor.get("SustainedClockSpeedInGhz", 0) * 1000),
        "hypervisor": info.get("Hypervisor"),
        "encryption-in-transit-supported": _label(str(network["EncryptionInTransitSupported"])),
        "ebs-bandwidth": ebs["EbsOptimizedInfo"]["MaximumBandwidthInMbps"] if is_optimized else "",
        "network-bandwidth": round(sum(it["BaselineBandwidthInGbps"] for it in cards) * 1000),
        "efa-interfaces": network.get("EfaInfo", {}).get("MaximumEfaInterfaces"),
        "instance-store": disks.get("TotalSizeInGB"),
        "local-nvme": disks.get("TotalSizeInGB")
        if disks.get("NvmeSupport") != "unsupported"
        else "",
        "gpu-name": _label(gpu.get("Name")),
        "gpu-manufacturer": _label(gpu.get("Manufacturer")),
        "gpu-count": gpu.get("Count"),
        "gpu-memory": gpu.get("MemoryInfo", {}).get("SizeInMiB"),
        "accelerator-name": _label(accelerator.get("Name")),
        "accelerator-manufacturer": "aws" if neuron else _label(accelerator.get("Manufacturer")),
        "accelerator-count": accelerator.get("Count"),
        "neuron-cores": neuron["Count"] * neuron["CoreInfo"]["Count"] if neuron else "",
    }


def _first(info, section, devices):
    return next(iter(info.get(section, {}).get(devices, ())), {})


def _label(text):
    return (text or "").lower().replace(" ", "-")


def main():
    moto = metadata.distribution("moto")
    types = json.loads(gzip.decompress(moto.locate_file(SOURCE).read_bytes()))
    rows = [it for name in sorted(types) if (it := row(types[name]))]
    with Path(ec2.__file__).with_name(ec2.TABLE).open("w", encoding="ascii") as table:
        table.write(CREDIT.format(source=SOURCE, version=moto.version))
        writer = csv.DictWriter(table, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
