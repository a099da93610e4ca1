from dialog_bench.config.assignments import parse_assignments


def test_values_are_parsed_as_toml_or_kept_as_strings():
    assignments = ["a=1e-3", "b=True", "c.d=[64, 64]", "c.e=ReLU", "f=.5", "g=10:30:00", "h=none", "i=data/val.json"]
    expected = {"a": 0.001, "b": True, "c": {"d": [64, 64], "e": "ReLU"}, "f": 0.5, "g": "10:30:00", "h": None}
    assert parse_assignments(assignments) == expected | {"i": "data/val.json"}


def test_home_directory_is_expanded_in_strings_and_lists(home_directory):
    parsed = parse_assignments(["a=~/x", 'b=["~/y", "z~"]'])
    assert parsed == {"a": f"{home_directory}/x", "b": [f"{home_directory}/y", "z~"]}
