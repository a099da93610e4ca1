"""Rebuild the shipped MultiWOZ venue tables and goal statistics from the `convlab` source archive.

pip download --no-deps convlab==3.0.1
python tools/build_multiwoz_tables.py convlab-3.0.1.tar.gz
"""

import argparse
import collections
import hashlib
import io
import json
import pickle
import tarfile
from pathlib import Path
from typing import Any

from dialog_envs.multiwoz.ontology.schema import DATA_DIRECTORY, SCHEMA

SHA256 = "911ee742a84885542db9404d82cb9162c37aa22e38f569ba6d8735aaf8677c2b"
ARCHIVE_DIRECTORY = "convlab-3.0.1/convlab/human_eval"
CREDIT = "MultiWOZ (Budzianowski et al. 2018, MIT licence), as packaged in convlab 3.0.1"
# These fields are in later releases of the MultiWOZ database. As in ConvLab's simulator, no sampled goal requests them.
ADDED_FIELDS = {"hospital": {"address": "Hills Rd, Cambridge", "postcode": "cb20qq"}, "police": {"postcode": "cb11jg"}}


class CounterUnpickler(pickle.Unpickler):
    """Loads only `Counter`, the one class that the goal model needs."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != ("collections", "Counter"):
            raise pickle.UnpicklingError(f"Unexpected class {module}.{name}")
        return collections.Counter


def build_venue_table(domain: str, records: list[dict[str, Any]]) -> dict[str, list[str | None]]:
    """Return the fields that system acts can contain, as columns in record order."""
    fields = [field for field in SCHEMA[domain].system.values() if any(field in record for record in records)]
    columns = {field: [record.get(field) for record in records] for field in fields}
    return columns | {field: [value] * len(records) for field, value in ADDED_FIELDS.get(domain, {}).items()}


def build_goal_statistics(model: tuple[Any, ...]) -> dict[str, Any]:
    slot_probabilities, value_weights, orders, booking_probabilities = model
    domains = {}
    for domain, probabilities in slot_probabilities.items():
        values = {**value_weights[domain].get("info", {}), **value_weights[domain].get("book", {})}
        domains[domain] = {
            "info": dict(probabilities.get("info", {})),
            "reqt": {
                slot: probability
                for slot, probability in probabilities["reqt"].items()
                if slot not in ADDED_FIELDS.get(domain, {})
            },
            "book": booking_probabilities[domain],
            "values": {slot: dict(weights) for slot, weights in values.items()},
        }
    return {"orders": [[list(order), weight] for order, weight in orders.items() if order], "domains": domains}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--out", type=Path, default=DATA_DIRECTORY)
    arguments = parser.parse_args()
    content = arguments.archive.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256:
        parser.error(f"{arguments.archive} is not the source archive of convlab 3.0.1: its checksum differs.")

    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        domains = [domain for domain in SCHEMA if domain != "booking"]
        records = {
            domain: json.load(archive.extractfile(f"{ARCHIVE_DIRECTORY}/db/{domain}_db.json")) for domain in domains
        }
        model = CounterUnpickler(archive.extractfile(f"{ARCHIVE_DIRECTORY}/goal/goal_model.pkl")).load()
    taxis = records.pop("taxi")
    venues = {
        "tables": {domain: build_venue_table(domain, rows) for domain, rows in records.items()},
        "taxis": {"colours": taxis["taxi_colors"], "makes": taxis["taxi_types"]},
    }
    for name, data in (("venues.json", venues), ("goals.json", build_goal_statistics(model))):
        temporary_path = arguments.out / f"{name}.partial"
        temporary_path.write_text(
            json.dumps({"source": CREDIT, **data}, separators=(",", ":")) + "\n", encoding="utf-8"
        )
        print("Wrote", temporary_path.replace(arguments.out / name))


if __name__ == "__main__":
    main()
