import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import calc_unit_price

from tuppence.llm.prices.price_table import PriceTable

LIBRARY = get_snapshot()


@pytest.fixture
def prices(tmp_path):
    return PriceTable(tmp_path)


def by_library(name, *places):
    for place in places:
        try:
            return LIBRARY.find_provider_model(name, None, *place)[1]
        except LookupError:
            continue
    return None


def summary(entry):
    return entry and (entry.id, entry.context_window)


def test_every_model_is_found_as_the_library_finds_it(prices):
    for vendor in LIBRARY.providers:
        for model, ending in product(vendor.models, ["", "-20250414", "-LATEST"]):
            name = model.id + ending
            assert summary(prices.find(name, vendor.id, "")) == summary(by_library(name, (vendor.id, None)))


@pytest.mark.parametrize("address", ["https://api.groq.com/openai/v1", "https://gateway.example/v1"])
def test_a_server_of_no_known_vendor_goes_by_its_address_and_then_the_models_name(prices, address):
    for name in {model.id for vendor in LIBRARY.providers for model in vendor.models}:
        expected = by_library(name, (None, address), (None, None))
        assert summary(prices.find(name, "", address)) == summary(expected)


@pytest.mark.parametrize("vendor", ["gemini", "azure", "bedrock", "nobody"])
def test_a_vendor_is_known_by_its_other_names(prices, vendor):
    for name in ("gemini-2.5-pro", "gpt-4.1", "claude-sonnet-4-5"):
        assert summary(prices.find(name, vendor, "")) == summary(by_library(name, (vendor, None)))


def test_every_rate_is_the_librarys_at_any_time_size_and_service_tier(prices):
    moments = [datetime(2024, 6, 1, 0, 30, tzinfo=UTC) + timedelta(days=150, hours=4) * n for n in range(8)]
    for vendor in LIBRARY.providers:
        for name in (model.id for model in vendor.models):
            if not ((model := by_library(name, (vendor.id, None))) and model.prices):
                continue
            tiers = {None, "default", *(it.when.get("service_tier") for it in model.price_variants or ())}
            for moment, tier, tokens in product(moments, tiers, [200_000, 900_000]):
                listed = vars(model.get_prices(moment, tier and {"service_tier": tier}))
                assert prices.find(name, vendor.id, "").rates(moment.timestamp(), tokens, tier) == {
                    key: calc_unit_price(rate, 1, tokens, 1)
                    for key, rate in listed.items()
                    if rate is not None
                }


def test_a_damaged_copy_or_download_gives_way_to_the_bundled_prices(prices, tmp_path):
    from tuppence.llm.prices.price_source import download_in

    prices.find("gpt-4.1", "openai", "")
    [copy] = tmp_path.glob("*.cache")
    for damaged in (copy, download_in(tmp_path)):
        damaged.write_text('[{"id":')
        assert PriceTable(tmp_path).find("gpt-4.1", "openai", "").id == "gpt-4.1"
        [copy] = tmp_path.glob("*.cache")
        assert copy.stat().st_size > 100_000


def test_a_look_up_imports_neither_the_library_nor_files_of_the_project(tmp_path):
    (tmp_path / "genai_prices.py").write_text("raise SystemExit(9)")
    script = """
import pathlib, sys
from tuppence.llm.prices.price_table import PriceTable
print(PriceTable(pathlib.Path.cwd()).find("gpt-4.1", "openai", "").id, "genai_prices" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-Pc", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "gpt-4.1 False\n"
