import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support.api import soon
from tests.support.backends import descendants, is_free, live_processes
from tests.support.disks import small_disk
from tests.support.samples import PASSWORD
from tests.support.stack import new_stack, running_stack
from vedette_client.install_line import authority_in, key_pin
from vedette_local.certificates import issue
from vedette_local.ports import listen
from vedette_local.topology import LOOPBACK, SERVICES

slow = pytest.mark.slow


@pytest.fixture
def fresh(tmp_path):
    """A stack that has never run, below a folder that only its owner can enter."""
    tmp_path.chmod(0o700)
    with new_stack(tmp_path) as stack:
        yield stack


def serves(stack, service):
    with stack.client(service) as client, suppress(httpx.TransportError):
        return client.get("/api/audit-log").status_code == 200
    return False


def sign_in(stack):
    credentials = {
        "email": stack.env["VEDETTE_ADMIN_EMAIL"],
        "password": stack.env["VEDETTE_ADMIN_PASSWORD"],
    }
    with stack.client("account", token="") as account:
        return account.post("/api/auth/login", json=credentials)


def anonymous_status(stack):
    with stack.client("intel", token="") as intel:
        return intel.get("/api/feeds/ip-blocklist").status_code


def sign_up_status(stack):
    form = {"email": "ann@example.com", "name": "Ann", "password": PASSWORD}
    with stack.client("account", token="") as account:
        return account.post("/api/auth/register", json=form).status_code


def lets_in(stack, origin):
    def allowed(service):
        with stack.client(service) as client:
            answer = client.get("/health", headers={"Origin": origin})
        return answer.headers.get("access-control-allow-origin") == origin

    return all(map(allowed, SERVICES))


def survivors(pids):
    return pids & live_processes().keys()


@pytest.mark.parametrize(("offset", "name"), [(1, "fleet"), (3, "console")])
def test_a_taken_port_is_named_and_nothing_starts(fresh, offset, name):
    with listen(LOOPBACK, fresh.port + offset):
        fresh.launch()
        assert fresh.wait() == 1
    assert f"Port {fresh.port + offset}, wanted for {name}, is taken" in fresh.output
    assert not (fresh.dir / "postgres").exists()


def test_a_wrong_override_is_named(fresh):
    fresh.environment = {"VEDETTE_NATS_SERVER": str(fresh.dir / "nothing"), "VEDETTE_FETCH": "0"}
    fresh.launch()
    assert fresh.wait() == 1
    assert "VEDETTE_NATS_SERVER" in fresh.output


@slow
class TestWhileRunning:
    def test_env_is_private_and_has_the_documented_names(self, stack):
        assert stat.S_IMODE((stack.dir / "env").stat().st_mode) == 0o600
        assert stack.env == {
            "VEDETTE_INTEL_URL": f"http://127.0.0.1:{stack.port}",
            "VEDETTE_FLEET_URL": f"http://127.0.0.1:{stack.port + 1}",
            "VEDETTE_ACCOUNT_URL": f"http://127.0.0.1:{stack.port + 2}",
            "VEDETTE_CONSOLE_URL": f"http://127.0.0.1:{stack.port + 3}",
            "VEDETTE_TOKEN": stack.token,
            "VEDETTE_ADMIN_EMAIL": "admin@vedette.test",
            "VEDETTE_ADMIN_PASSWORD": stack.env["VEDETTE_ADMIN_PASSWORD"],
            "VEDETTE_MAIL_DIR": str(stack.dir / "mail"),
        }

    @pytest.mark.parametrize("service", SERVICES)
    def test_the_operator_key_works(self, stack, service):
        assert serves(stack, service)

    def test_the_operator_can_sign_in(self, stack):
        assert sign_in(stack).status_code == 200

    def test_the_console_is_printed_first_and_knows_the_ports(self, stack):
        assert re.findall(r"http://\S+", stack.output)[0] == stack.url("console")
        with stack.client("console", token="") as console:
            ports = console.get("/config.json").json()
        assert ports == {name: stack.port + n for n, name in enumerate(SERVICES)}

    def test_only_the_console_may_call_from_a_browser(self, stack):
        assert lets_in(stack, stack.url("console"))
        assert lets_in(stack, f"http://localhost:{stack.port + 3}")
        assert not lets_in(stack, f"http://localhost:{stack.port + 6}")

    def test_a_stranger_can_neither_read_nor_sign_up(self, stack):
        assert (anonymous_status(stack), sign_up_status(stack)) == (401, 403)

    def test_no_secret_is_printed(self, stack):
        assert stack.token not in stack.output
        assert stack.env["VEDETTE_ADMIN_PASSWORD"] not in stack.output

    @pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
    def test_the_printed_commands_work(self, stack):
        source, curl = (x for x in stack.output.splitlines() if x.startswith(("  . ", "  curl")))
        subprocess.run(["sh", "-ec", f"{source}\n{curl} --fail --noproxy '*'"], check=True)

    def test_a_second_run_in_the_folder_is_refused_and_harms_nothing(self, stack):
        second = stack.vedette(*stack.command[1:])
        assert second.returncode == 1
        assert "in use by another" in second.stderr
        assert (stack.dir / "env").exists()
        assert serves(stack, "intel")

    @pytest.mark.parametrize("child", ["fleet", "nats", "postgres"])
    def test_a_child_that_dies_is_reported_and_restarted(self, stack, child):
        os.kill(stack.pid(child), signal.SIGKILL)
        stack.wait_for(f"Restarting {child}")
        assert str(stack.dir / "logs" / f"{child}.log") in stack.output

        def restarted():
            with suppress(FileNotFoundError, IndexError):
                return stack.pid(child) in live_processes()

        soon(restarted)
        soon(lambda: all(serves(stack, service) for service in SERVICES))

    def test_children_that_hang_are_restarted_and_those_that_wait_for_them_are_not(self, stack):
        hung = ("fleet", "nats", "postgres")
        others = {child: stack.pid(child) for child in ("intel", "account", "console")}
        frozen = {
            pid for child in hung for pid in (stack.pid(child), *descendants(stack.pid(child)))
        }
        for pid in frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        for child in hung:
            stack.wait_for(f"{child} hangs: it does not answer")
        soon(lambda: not survivors(frozen))
        soon(lambda: all(serves(stack, service) for service in SERVICES))
        assert others == {child: stack.pid(child) for child in others}

    def test_nats_comes_back_with_its_storage_wiped(self, stack):
        port = stack.port + 5
        soon(lambda: not is_free(port))
        with stack.without("nats"):
            stack.wipe_nats()
            soon(lambda: is_free(port))
        soon(lambda: (stack.dir / "nats" / "jetstream").exists())


@slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_a_stop_leaves_nothing_running_and_keeps_the_data(fresh, how):
    fresh.start()
    before, pids, session = fresh.env, fresh.pids(), sign_in(fresh).json()["data"]["token"]

    assert fresh.stop(how) == 0
    assert not survivors(pids)
    assert not (fresh.dir / "env").exists()

    fresh.start()
    assert fresh.env == before
    with fresh.client("account", token=session) as account:
        assert account.get("/api/auth/me").status_code == 200


@slow
def test_the_children_end_when_up_is_killed(fresh):
    fresh.start()
    pids = fresh.pids()
    fresh.stop(signal.SIGKILL)
    soon(lambda: not survivors(pids))


@slow
def test_revocations_arrive_again_after_the_disk_of_nats_was_full(fresh, tmp_path):
    def bus():
        return account.get("/ready").json()["data"]["bus"]

    with small_disk(tmp_path / "disk", 16) as disk:
        fresh.dir.mkdir(mode=0o700)
        (fresh.dir / "nats").symlink_to(disk.path)
        fresh.start()
        with fresh.client("account") as account:
            form = {"name": "doomed", "role": "admin"}
            key = account.post("/api/keys", json=form).json()["data"]
            disk.fill()
            for _ in range(20):  # more than the last page of the stream's file has room for
                account.post("/api/keys", json=form).raise_for_status()
            soon(lambda: bus() == "stalled")
            assert "NATS is connected but stalled" in fresh.log("account")
            disk.free()
            account.delete(f"/api/keys/{key['id']}").raise_for_status()
            soon(lambda: bus() == "connected")
        with fresh.client("intel", key["key"]) as intel:
            soon(lambda: intel.get("/api/audit-log").status_code == 401)
        fresh.stop()


@slow
def test_a_start_ends_what_a_killed_run_left_behind(fresh):
    fresh.start()
    pids = fresh.pids()
    for pid in pids:
        with suppress(FileNotFoundError):
            if b"\0tether\0" in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)
    fresh.stop(signal.SIGKILL)
    assert fresh.pid("postgres") in survivors(pids)

    fresh.start()
    assert not survivors(pids)
    assert all(serves(fresh, service) for service in SERVICES)


@slow
@pytest.mark.parametrize(("step", "how"), [("initdb", signal.SIGKILL), ("operator", signal.SIGINT)])
def test_an_interrupted_first_start_can_be_repeated(fresh, step, how):
    fresh.launch()
    soon((fresh.dir / "logs" / f"{step}.log").exists)
    fresh.stop(how)
    fresh.start()
    assert sign_in(fresh).status_code == 200


@slow
@pytest.mark.parametrize("lost", ["null", '"revoked"'])
def test_an_operator_key_that_was_never_saved_or_no_longer_works_is_replaced(fresh, lost):
    fresh.start()
    fresh.stop()
    saved = fresh.dir / "secrets.json"
    saved.write_text(saved.read_text().replace(f'"{fresh.token}"', lost))
    fresh.start()
    assert all(serves(fresh, service) for service in SERVICES)


@slow
def test_a_wrong_setting_stops_everything_with_its_name(fresh):
    fresh.environment = {"VEDETTE_COMMUNITY": "sometimes"}
    fresh.launch()
    assert fresh.wait() == 1
    assert "VEDETTE_COMMUNITY" in fresh.output
    assert all(is_free(fresh.port + offset) for offset in range(9))


@slow
def test_settings_win_over_the_defaults_but_not_over_the_wiring(tmp_path):
    settings = {"VEDETTE_COMMUNITY": "off", "VEDETTE_DATABASE_URL_FILE": str(tmp_path / "nothing")}
    settings["VEDETTE_CORS_ORIGINS"] = "https://portal.example"
    with running_stack(tmp_path, "--open", environment=settings) as stack:
        assert (anonymous_status(stack), sign_up_status(stack)) == (401, 201)
        assert lets_in(stack, "https://portal.example")
        assert lets_in(stack, stack.url("console"))


@slow
def test_open_lets_a_stranger_read_and_sign_up_for_that_run_only(fresh):
    fresh.options = ["--open"]
    fresh.start()
    assert (anonymous_status(fresh), sign_up_status(fresh)) == (200, 201)
    fresh.options = []
    fresh.restart()
    assert (anonymous_status(fresh), sign_up_status(fresh)) == (401, 403)


@slow
def test_tls_is_trusted_through_the_exported_authority(tmp_path):
    with running_stack(tmp_path, "--tls") as stack:
        assert all(stack.url(service).startswith("https://") for service in SERVICES)
        assert all(serves(stack, service) for service in SERVICES)
        assert lets_in(stack, f"https://localhost:{stack.port + 3}")
        with stack.client("console", token="") as console:
            policy = console.get("/").headers["content-security-policy"]
            trust = console.get("/trust.json").json()
        authority = authority_in(stack.env["VEDETTE_CA_FILE"])
        assert trust == {"authority": authority, "pin": key_pin(stack.url("fleet"), authority)}
        assert all(stack.url(service) in policy for service in SERVICES)
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            httpx.get(stack.url("intel"), trust_env=False)


@slow
def test_the_console_uses_a_certificate_that_is_brought(tmp_path):
    own = issue(tmp_path / "own", ["soc.example", "*.soc.example", LOOPBACK])
    settings = {"VEDETTE_TLS_CERT": str(own.file), "VEDETTE_TLS_KEY": str(own.key_file)}
    with running_stack(tmp_path, environment=settings) as stack:
        stack.env["VEDETTE_CA_FILE"] = str(own.authority_file)
        with stack.client("console", token="") as console:
            assert console.get("/").status_code == 200
        assert lets_in(stack, f"https://soc.example:{stack.port + 3}")
        assert not lets_in(stack, f"https://other.soc.example:{stack.port + 3}")


@slow
def test_the_forced_fetch_runs_fetched_programs_and_fetches_once(fresh):
    with tempfile.TemporaryDirectory(prefix="vedette-cache-") as cache:
        Path(cache).chmod(0o755)  # Root runs PostgreSQL as another user.
        fresh.options = ["--fetch"]
        fresh.environment = {"VEDETTE_CACHE_DIR": cache}
        fresh.start()
        for child in ("postgres", "nats"):
            assert Path(f"/proc/{fresh.pid(child)}/cmdline").read_text().startswith(cache)

        fresh.restart()
        assert "Fetching" not in fresh.output
        fresh.stop()
