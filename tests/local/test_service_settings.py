from pathlib import Path

import pytest

from vedette_local.service_settings import defaults_for, layer, workers_for
from vedette_local.topology import SERVICES


@pytest.mark.parametrize("service", SERVICES)
def test_no_door_is_opened_unless_asked(service):
    defaults = defaults_for(
        service, open_doors=False, secret_key="k", mail=Path(), certificate=None
    )
    assert defaults.pop("VEDETTE_DRAIN_SECONDS") == "0"
    assert defaults.keys() <= {"VEDETTE_SECRET_KEY", "VEDETTE_MAIL_DIR", "VEDETTE_EVIDENCE_KEY"}


@pytest.mark.parametrize(("cores", "workers"), [(1, 1), (2, 1), (4, 2), (7, 3), (64, 4)])
def test_intel_and_fleet_get_a_worker_for_every_two_cores(cores, workers):
    chosen = {service: workers_for(service, cores) for service in SERVICES}
    assert chosen == {"intel": workers, "fleet": workers, "account": 1}


def test_a_setting_and_its_file_form_displace_each_other():
    assert layer({"VEDETTE_A": "1"}, {"VEDETTE_A_FILE": "f"}) == {"VEDETTE_A_FILE": "f"}
    assert layer({"VEDETTE_A_FILE": "f"}, {"VEDETTE_A": "1"}) == {"VEDETTE_A": "1"}


def test_an_empty_setting_leaves_the_default():
    assert layer({"VEDETTE_A": "1"}, {"VEDETTE_A": ""}) == {"VEDETTE_A": "1"}
