"""Domain files, as users save them."""

import contextlib
import csv
import gzip
import io
import json
import pickle
import sqlite3

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialog_envs
from dialog_envs.schema_dialog import Domain, generate_domain, load_domain, load_sgd_domains
from dialog_envs.schema_dialog.domains import table_files
from dialog_envs.schema_dialog.domains.cell_values import parse_column
from dialog_envs.schema_dialog.domains.loading import format_toml
from tests.support.schema_checker import LAPTOP_FILE
from tests.support.sizes import scale_sample_count

ROWS = [
    ["model", "brand", "price", "notes"],
    ["Slate 13", "Arvel", "499", "light, thin"],
    ["Forge 16", "Arvel", "1299", 'a 16" screen'],
    ["Air 14", "Borealo", "799", "é; ü"],
    ["Studio 16", "Borealo", "1499", ""],
]
EXPECTED = {
    "name": "shop",
    "table": {name: tuple(cells) for name, *cells in zip(*ROWS, strict=True)},
    "key": "model",
    "constraints": ("brand", "price"),
    "required": (),
    "requestable": ("brand", "price", "notes"),
    "comparisons": {"price": "at_most"},
    "booking": {},
    "values": {},
}


def format_csv(rows, **options):
    csv.writer(buffer := io.StringIO(), **options).writerows(rows)
    return buffer.getvalue()


def load_csv(directory, content):
    (directory / "shop.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_domain(directory / "shop.csv")


def write_database(path, rows, *statements):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        for statement in statements:
            connection.execute(statement)
        connection.execute(f"CREATE TABLE Shop ({', '.join(rows[0])})")
        connection.executemany(f"INSERT INTO Shop VALUES ({', '.join('?' * len(rows[0]))})", rows[1:])


def evaluate_expert(domain):
    options = {"domains": domain, "slot_count": max(13, len(domain.slots))}
    expert = dialog_envs.expert("SchemaDialog-v0", **options)
    return dialog_envs.evaluate(expert, "SchemaDialog-v0", scale_sample_count(1000), **options).success_rate


SPREADSHEETS = {
    "clean": format_csv(ROWS),
    "semicolons": format_csv(ROWS, delimiter=";"),
    "tabs": format_csv(ROWS, delimiter="\t"),
    "BOM": "\ufeff" + format_csv(ROWS),
    "carriage returns": format_csv(ROWS, lineterminator="\r"),
    "quoted": format_csv(ROWS, quoting=csv.QUOTE_ALL),
    "title": "Laptops, January\n\n" + format_csv(ROWS, delimiter=";"),
    "padded titles": format_csv([["Laptops", "", "", ""], ["Exported", "today", "", ""], *ROWS]),
    "separator line": "sep=;\n" + format_csv(ROWS, delimiter=";"),
    "empty rows": format_csv([[], ROWS[0], [""] * 4, *ROWS[1:3], [" "], *ROWS[3:], [""] * 4]),
    "empty columns": format_csv([["", *row, "", ""] for row in ROWS]),
    "upper-case header": format_csv([[f" {name.upper()} " for name in ROWS[0]], *ROWS[1:]]),
    "padded cells": format_csv([[f"{cell}\xa0 " for cell in row] for row in ROWS]),
    "repeated header": format_csv(ROWS[:3] + ROWS[:1] + ROWS[3:]),
    "missing marker": format_csv([*ROWS[:-1], [*ROWS[-1][:3], "N/A"]]),
}


@pytest.mark.parametrize("variant", SPREADSHEETS)
def test_spreadsheet_csv_equals_clean_csv(tmp_path, variant):
    assert load_csv(tmp_path, SPREADSHEETS[variant]).to_dict() == EXPECTED


def test_letter_case_of_cells_changes_no_observation(tmp_path):
    def record(rows):
        steps = gym.make("SchemaDialog-v0", domains=load_csv(tmp_path, format_csv(rows))).reward_descriptor.record(
            episodes=30
        )
        return steps["observations"].tolist()

    assert record([[cell.upper() for cell in row] if index % 2 else row for index, row in enumerate(ROWS)]) == record(
        ROWS
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header"),
        (format_csv(ROWS[:1]), "needs a header"),
        (format_csv(ROWS).encode("cp1252"), "not UTF-8"),
        (format_csv(ROWS).encode("utf-16"), "not UTF-8"),
        (format_csv([*ROWS, ["Flex", "Cintra", "1", "299", "new"]]), "Line 6 has 5 values"),
        (format_csv([*ROWS, ["Flex", "Cintra"]]), "Line 6 has 2 values"),
        (format_csv([*ROWS, ["4 laptops", "", "", ""]]), "Line 6 has 1 values"),
        (format_csv([*ROWS, ["Total", "", "4096", ""]]), "Line 6 is a total"),
        (format_csv([*ROWS, ["Flex", "Cintra", "#REF!", "new"]]), "not '#REF!'"),
        (format_csv(ROWS) + '"Flex,Cintra,1,new\n', "quotation marks"),
        (format_csv([["model", "Brand", "brand", "notes"], *ROWS[1:]]), "'brand' twice"),
        (format_csv([["model", "", "price", "notes"], *ROWS[1:]]), "Column 2 has values but no name"),
        (format_csv([*ROWS, ["Flex", "Cintra", "1,199", "new"]]), "'1,199' of the comparison slot 'price'"),
        (format_csv([["name", "area"], ["a", "x"], ["", "y"]]), "'name' is empty in data row 2"),
        (format_csv([["kind", "area"], ["a", "x"], ["a", "x"]]), "names each row"),
        (format_csv([[f"c{index}" for index in range(33)], range(33)]), "33 columns"),
    ],
)
def test_unreadable_csv_names_file_and_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=f"shop.csv.*{message}"):
        load_csv(tmp_path, content)


def test_size_limits_are_enforced(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_ROWS", 3)
    with pytest.raises(ValueError, match="limit of 3 rows"):
        load_csv(tmp_path, format_csv(ROWS))
    monkeypatch.setattr(table_files, "MAX_FILE_BYTES", 10)
    with pytest.raises(ValueError, match="the limit is 10"):
        load_csv(tmp_path, format_csv(ROWS))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["9", "10", "-2.5", ".5"], [9, 10, -2.5, 0.5]),
        (["1,5", "12"], [1.5, 12]),
        (["1.2E+03", "９９"], [1200, 99]),
        (["$1,299.00", "$899.50", "-$3"], [1299, 899.5, -3]),
        (["1.299,00 €", "899,50 €"], [1299, 899.5]),
        (["1 299", "899"], [1299, 899]),
        (["1 minute", "20 minutes"], [1, 20]),
        (["9:05", "10:00", "1:30 pm", "12:10 AM"], [545, 600, 810, 10]),
    ],
)
def test_comparison_values_are_parsed_by_column(texts, expected):
    assert list(parse_column("slot", texts)[0].values()) == expected


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["500 GB", "1 TB"], "one unit"),
        (["9:00", "10"], "one unit"),
        (["1.299", "899"], "thousands separator"),
        (["3", "cheap"], "not 'cheap'"),
        (["3-5", "6"], "not '3-5'"),
    ],
)
def test_comparison_values_without_certain_order_raise(texts, message):
    with pytest.raises(ValueError, match=message):
        parse_column("slot", texts)


@pytest.mark.parametrize("statements", [[], ["CREATE TABLE other (x)"], ["PRAGMA journal_mode=WAL"]])
def test_sqlite_table_equals_csv(tmp_path, statements):
    write_database(
        tmp_path / "shop.db", [ROWS[0], *([a, b, int(c), d or None] for a, b, c, d in ROWS[1:])], *statements
    )
    assert load_domain(tmp_path / "shop.db").to_dict() == EXPECTED


def test_unreadable_database_names_cause(tmp_path):
    for content in (b"", b"model,brand\n" * 20):
        (tmp_path / "text.db").write_bytes(content)
        with pytest.raises(ValueError, match=r"text\.db"):
            load_domain(tmp_path / "text.db")
    write_database(tmp_path / "two.db", ROWS, "CREATE TABLE other (x)")
    with pytest.raises(ValueError, match="one named 'two'"):
        load_domain(tmp_path / "two.db")


def test_example_has_slots_in_documented_order():
    domain = load_domain(LAPTOP_FILE)
    assert domain.slots == (
        "model",
        "brand",
        "weight",
        "screen",
        "memory",
        "price",
        "warranty",
        "sku",
        "quantity",
        "delivery",
    )
    assert evaluate_expert(domain) == 1


def test_edited_file_is_reloaded_and_pickled_env_needs_no_file(tmp_path):
    first = load_csv(tmp_path, format_csv(ROWS))
    assert load_domain(str(tmp_path / "shop.csv")) is first
    env = gym.make("SchemaDialog-v0", domains=tmp_path / "shop.csv")
    env.reset(seed=0)
    content = pickle.dumps(env)
    assert load_csv(tmp_path, format_csv(ROWS).replace("Arvel", "Other")).table["brand"][0] == "Other"
    (tmp_path / "shop.csv").unlink()
    assert pickle.loads(content).goal() == env.goal()


@given(
    st.lists(
        st.text(min_size=1).filter(str.isprintable).filter(str.strip),
        min_size=3,
        max_size=3,
        unique_by=lambda text: " ".join(text.casefold().split()),
    )
)
def test_printed_toml_loads_as_same_domain(tmp_path_factory, names):
    name, constraint, detail = names
    if "none" not in (constraint.strip().casefold(), detail.strip().casefold()):
        domain = Domain(name=name, constraints=[constraint], values={constraint: ['"a\\']}, booking={detail: [1, 2]})
        path = tmp_path_factory.mktemp("toml") / "domain.toml"
        path.write_text(format_toml(domain, None), encoding="utf-8")
        assert load_domain(path).to_dict() == domain.to_dict()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('constraint = ["brand"]', "Did you mean 'constraints'"),
        ('constraints = ["brnad"]', "Did you mean 'brand'"),
        ('constraints = "brand"', "must be a list"),
        ('constraints = ["brand", "Brand"]', "twice"),
        ('required = ["brand"]', "Unknown constraint in required"),
        ('constraints = ["price"]\ncomparisons = { price = "below" }', "Unknown comparison"),
        ('constraints = ["brand"]\ncomparisons = { brand = "at_most" }', "not 'Arvel'"),
        ('requestable = ["price"]\nbooking = { price = [1] }', "'price' twice"),
        ("booking = { quantity = [] }", "one or more non-empty values"),
        ("booking = [1]", "must be a dict"),
        ("values = { brand = ['x'] }", "without a table"),
        ("name = 3", "name must be non-empty text"),
        ("constraints = [", "not valid TOML"),
    ],
)
def test_invalid_toml_names_file_and_cause(tmp_path, line, message):
    (tmp_path / "shop.csv").write_text(format_csv(ROWS), encoding="utf-8")
    (tmp_path / "shop.toml").write_text(f'table = "shop.csv"\nKey = "Model"\n{line}', encoding="utf-8")
    with pytest.raises(ValueError, match=f"shop.toml.*{message}"):
        load_domain(tmp_path / "shop.toml")


def test_table_path_must_exist_and_be_relative(tmp_path):
    (tmp_path / "shop.toml").write_text('table = "shop.csv"')
    with pytest.raises(FileNotFoundError, match=r"shop\.csv does not exist"):
        load_domain(tmp_path / "shop.toml")
    (tmp_path / "shop.toml").write_text('table = "/data/shop.csv"')
    with pytest.raises(ValueError, match="relative to this file"):
        load_domain(tmp_path / "shop.toml")


def test_unicode_variants_of_text_are_one_value():
    table = {"name": ["a", "b", "c"], "drink": ["caf\xe9", "CAFE\u0301", "ｃａｆé"]}
    env = gym.make(
        "SchemaDialog-v0", domains=Domain(name="x", table=table, key="name", constraints=["drink"]), initiative=1.0
    )
    observation, _ = env.reset(options={"goal": {"x": {"info": {"drink": "Café"}}}})
    assert observation[env.observation_names.index("matches.2-3")] == 1
    assert env.goal()["x"]["info"] == {"drink": "caf\xe9"}


def test_control_characters_in_cells_become_spaces():
    assert Domain(name="x", table={"name": ["a\x1b[2J\nb"]}, key="name").table == {"name": ("a [2J b",)}


@given(st.integers(0, 2**32 - 1))
def test_generated_domain_is_reproducible_and_fits_default_spaces(seed):
    domain = generate_domain(seed)
    assert domain.to_dict() == generate_domain(seed).to_dict()
    assert len(domain.slots) <= 13
    assert domain.table is None or len(set(domain.table["name"])) == domain.row_count


@pytest.mark.parametrize(
    ("name", "row_count", "constraint_count", "slot_count"),
    [
        ("CamRestaurants", 110, 3, 9),
        ("SFRestaurants", 271, 6, 11),
        ("Laptops11", 123, 11, 21),
        ("CamHotels", 33, 5, 11),
    ],
)
def test_expert_serves_pydial_domain(shared_data, name, row_count, constraint_count, slot_count):
    domain = load_domain(shared_data / "pydial" / f"{name}-rules.json")
    assert (domain.row_count, len(domain.constraints), len(domain.slots)) == (row_count, constraint_count, slot_count)
    assert evaluate_expert(domain) >= 0.99


@pytest.mark.parametrize(("split", "service_count"), [("train", 17), ("dev", 13)])
def test_expert_serves_every_sgd_search_service(shared_data, split, service_count):
    domains = load_sgd_domains(shared_data / "sgd" / split)
    assert len({tuple(domain.name.split("_")[:2]) for domain in domains}) == service_count
    assert {domain.name: rate for domain in domains if (rate := evaluate_expert(domain)) < 0.99} == {}


def test_sgd_service_becomes_table_of_distinct_results(tmp_path):
    search = {
        "name": "Find",
        "is_transactional": False,
        "required_slots": ["city"],
        "optional_slots": {"wifi": "dontcare"},
    }
    search["result_slots"] = ["city", "wifi", "inn_name", "phone"]
    reserve = {"name": "Reserve", "is_transactional": True, "required_slots": ["inn_name", "nights"]}
    results = [{"city": "Ely", "wifi": wifi, "inn_name": name, "phone": name * 2} for name, wifi in ("aT", "bF", "aT")]
    frames = [
        {
            "service": "Inns_1",
            "actions": [{"act": "OFFER", "slot": "inn_name"}],
            "service_results": results,
            "service_call": {"method": "Find", "parameters": {"city": "Ely"}},
        },
        {"service": "Inns_1", "actions": [], "service_call": {"method": "Reserve", "parameters": {"nights": "2"}}},
    ]
    with pytest.raises(FileNotFoundError, match=r"schema\.json"):
        load_sgd_domains(tmp_path)
    (tmp_path / "schema.json").write_text(json.dumps([{"service_name": "Inns_1", "intents": [search, reserve]}]))
    content = gzip.compress(json.dumps([{"turns": [{"frames": frames}]}]).encode())
    (tmp_path / "dialogues_001.json.gz").write_bytes(content)
    (domain,) = load_sgd_domains(tmp_path)
    assert (domain.name, domain.required, domain.booking) == ("inns_1", ("city",), {"nights": ("2",)})
    assert domain.table == {"inn_name": ("a", "b"), "city": ("Ely", "Ely"), "wifi": ("T", "F"), "phone": ("aa", "bb")}
    (tmp_path / "dialogues_001.json.gz").write_bytes(content[:-20])
    with pytest.raises(ValueError, match=r"dialogues_001\.json\.gz is not in the format"):
        load_sgd_domains(tmp_path)
