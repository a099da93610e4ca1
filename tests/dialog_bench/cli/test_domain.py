"""The commands with a user's own domain."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dialog_bench.config import input_files
from dialog_bench.sweeps.sweep_file import read_sweep_file
from dialog_envs.schema_dialog import load_domain
from tests.dialog_bench.helpers import SHORT_TRAINING
from tests.support.schema_checker import LAPTOP_FILE

SWEEP = """
envs = "SchemaDialog-v0"
algorithms = "PPO"
frames = 16
n_envs = 2
eval_episodes = 5
settings = { n_steps = 8, batch_size = 16 }
env_options.domains = ["schemas/laptop.toml", "taxi"]
"""


@pytest.fixture
def table_path(tmp_path):
    """A table outside the directory of its TOML file, and a sweep that reads both."""
    (tmp_path / "schemas").mkdir()
    (tmp_path / "schemas" / "laptop.toml").write_text(LAPTOP_FILE.read_text().replace("laptops.csv", "../laptops.csv"))
    (tmp_path / "sweep.toml").write_text(SWEEP)
    return Path(shutil.copy(LAPTOP_FILE.with_name("laptops.csv"), tmp_path))


def test_inferred_roles_print_as_equivalent_toml(bench, table_path):
    output = bench("domain", "laptops.csv").assert_success()
    assert 'key = "model"' in output
    assert 'comparisons = { "price" = "at_most" }' in output
    Path("inferred.toml").write_text(output)
    assert load_domain("inferred.toml").to_dict() == load_domain(table_path).to_dict()
    bench("domain", "missing.csv").assert_error("does not exist")


def test_policy_is_trained_played_exported_and_served_on_csv(bench, table_path):
    bench(*SHORT_TRAINING, "--env", "SchemaDialog-v0", "-o", "domains=laptops.csv", "--out", "run").assert_success()
    assert "success_rate.laptops" in bench("evaluate", "run", "--episodes", 5).assert_success()
    assert "Goal, laptops" in bench("play", "run").assert_success()
    bench("export", "run", "policy.safetensors").assert_success()
    requests = [
        {"op": "start", "dialog": "a", "act_format": "convlab2"},
        {"op": "start", "dialog": "a"},
        {"op": "turn", "dialog": "a", "acts": [["inform", "laptops", "brand", "arvel", "0.8"]]},
    ]
    command = [sys.executable, "-m", "dialog_bench.cli", "serve", "policy.safetensors"]
    output = subprocess.check_output(command, input="\n".join(map(json.dumps, requests)), text=True)
    assert [json.loads(line)["ok"] for line in output.splitlines()] == [False, True, True]
    table_path.write_text(table_path.read_text().replace("Arvel", "Other"))
    assert "has changed since" in bench("evaluate", "run", "--episodes", 5).assert_success()


def test_play_shows_slot_names(bench):
    output = bench(
        "play", "expert", "--env", "SchemaDialog-v0", "-o", f"domains={LAPTOP_FILE}", "--episodes", 5, "--seed", 0
    )
    assert "request(price)]" in output.assert_success()
    assert output.output.count("Goodbye") == output.output.count("Success") == 5


def test_worker_receives_schema_and_table(tmp_path, table_path):
    (spec,) = read_sweep_file(tmp_path / "sweep.toml")
    expected, contents = load_domain(spec.env_options["domains"][0]).to_dict(), input_files.read_inputs(spec)
    checksums = input_files.compute_input_checksums(spec)
    table_path.unlink()
    worker_spec = input_files.unpack_inputs(spec, contents, tmp_path / "worker")
    path, name = worker_spec.env_options["domains"]
    assert (Path(path).is_relative_to(tmp_path / "worker"), name) == (True, "taxi")
    assert load_domain(path).to_dict() == expected
    assert input_files.compute_input_checksums(worker_spec) == checksums


def test_sweep_detects_edited_table_and_report_escapes_its_text(bench, table_path, inline_workers):
    table_path.write_text(table_path.read_text().replace("GB", "<script>").replace("\nA", "\n<script>"))
    schema_path = Path("schemas", "laptop.toml")
    schema_path.write_text(schema_path.read_text().replace('"laptop"', '"=<script>"'))
    bench("sweep", "sweep.toml", "--out", "results").assert_success()
    bench("report", "results").assert_success()
    page = next(Path("results").rglob("report.html")).read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    table_path.write_text(table_path.read_text().replace("light", "thin"))
    bench("sweep", "sweep.toml", "--out", "results").assert_error("trained with other input files")
