import shutil
from pathlib import Path

from dialog_bench.config import input_files
from dialog_bench.config.spec import RunSpec
from dialog_bench.sweeps.sweep_file import read_sweep_file
from dialog_envs.registry import make_task


def test_reward_model_directory_is_resolved_transferred_and_checksummed(tmp_path):
    model_directory = shutil.copytree(make_task("MultiWOZ-v0").weights_folder(), tmp_path / "models")
    path = tmp_path / "sweep.toml"
    path.write_text('envs = "MultiWOZ-v0"\nalgorithms = "PPO"\nrewards = "SeqPrd"\nreward_options.model = "models"')
    (spec,) = read_sweep_file(path)
    checksums, contents = input_files.compute_input_checksums(spec), input_files.read_inputs(spec)
    unpacked_directory = Path(input_files.unpack_inputs(spec, contents, tmp_path / "worker").reward_options["model"])
    name = "multilevel.safetensors"
    assert unpacked_directory.is_relative_to(tmp_path / "worker")
    assert (unpacked_directory / name).read_bytes() == (model_directory / name).read_bytes()
    (model_directory / name).write_bytes(b"refitted")
    assert input_files.compute_input_checksums(spec) != checksums


def test_path_in_a_list_is_an_input(tmp_path):
    (tmp_path / "deceiver.safetensors").write_bytes(b"weights")
    fields = input_files.resolve_paths({"env_options": {"deceivers": ["random", "deceiver.safetensors"]}}, tmp_path)
    assert fields["env_options"]["deceivers"] == ["random", str(tmp_path / "deceiver.safetensors")]
    spec = RunSpec(env="GuessWhatNonCoop-v0", preset="PPO", algorithm="PPO", **fields)
    assert input_files.read_inputs(spec) == {"env_options.deceivers.1": {"deceiver.safetensors": b"weights"}}
