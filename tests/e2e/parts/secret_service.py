"""A real, unlocked gnome-keyring on a session bus of its own."""

import contextlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.e2e.parts.processes import require, running, scratch_env, wait_for

# No service folders: the bus must not start a second keyring, a prompter or a desktop portal on demand.
BUS_CONFIG = """<busconfig>
  <type>session</type>
  <listen>unix:tmpdir=/tmp</listen>
  <policy context="default">
    <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
  </policy>
</busconfig>"""


@dataclass(frozen=True)
class SecretService:
    address: str
    home: Path

    @property
    def env(self):
        return {
            "DBUS_SESSION_BUS_ADDRESS": self.address,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.SecretService.Keyring",
        }

    def stored(self):
        """Every secret by (service, username), asked of the daemon itself."""
        with self._default_collection() as collection:
            items = [(item.get_attributes(), item.get_secret()) for item in collection.get_all_items()]
        return {(names["service"], names["username"]): secret.decode() for names, secret in items}

    def is_ready(self):
        from secretstorage import SecretStorageException

        with contextlib.suppress(SecretStorageException), self._default_collection() as collection:
            return not collection.is_locked()

    @contextlib.contextmanager
    def _default_collection(self):
        # These two are installed on Linux only.
        from jeepney.io.blocking import open_dbus_connection
        from secretstorage import Collection

        with open_dbus_connection(self.address) as connection:
            yield Collection(connection)


@contextlib.contextmanager
def start(home):
    require("dbus-daemon", "dbus")
    require("gnome-keyring-daemon", "gnome-keyring")
    config = home / "bus.conf"
    config.write_text(BUS_CONFIG)
    bus_command = ["dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"]
    with running(bus_command, env=scratch_env(home), stdout=subprocess.PIPE) as bus:
        service = SecretService(bus.stdout.readline().strip(), home)
        assert service.address, "dbus-daemon did not start"
        command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        with running(command, env=scratch_env(home) | service.env, stdin=subprocess.PIPE) as daemon:
            daemon.stdin.write("a password for the new keyring")
            daemon.stdin.close()
            wait_for(service.is_ready, "gnome-keyring to unlock")
            yield service
