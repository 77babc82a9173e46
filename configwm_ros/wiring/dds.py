"""The Fast DDS profile of our own processes. A user's own DDS set-up, and any other DDS, is left as it is."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
OWN_VARIABLES = (*PROFILE_VARIABLES, "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # read from the working directory

# A new process announces itself just before it starts to listen, and every other answers it once. An answer that
# comes too early is lost, and the sender stays unknown until its next announcement, by default 3 s later.
# So ours announce themselves more often.
PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  {transport}
  <participant profile_name="configwm" is_default_profile="true"><rtps>
    <builtin>
      <discovery_config>
        <leaseAnnouncement><sec>0</sec><nanosec>300000000</nanosec></leaseAnnouncement>
      </discovery_config>
      {peers}
    </builtin>
    {use_transport}
    {listen_first}
  </rtps></participant>
  {readers}
</profiles>"""

# Tried on Jazzy's Fast DDS alone, and gone or renamed in later ones.
JAZZY = {
    # So that we lose no answer: any limit moves discovery to a thread of its own, and listening starts meanwhile.
    # Topics are still published at once.
    "listen_first": """<throughputController>
      <bytesPerPeriod>1000000000</bytesPerPeriod><periodMillisecs>100</periodMillisecs>
    </throughputController>""",
    # Ask a new publisher for what it has sent after 2 ms, not 70: `ros2 topic pub --once` stays for only 100.
    "readers": """<data_reader profile_name="configwm" is_default_profile="true">
      <times><initialAcknackDelay><sec>0</sec><nanosec>2000000</nanosec></initialAcknackDelay></times>
    </data_reader>""",
}

# What ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST sets up, without the shared memory that it always adds.
LOOPBACK = {
    "transport": """<transport_descriptors><transport_descriptor>
      <transport_id>loopback</transport_id><type>UDPv4</type><maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor></transport_descriptors>""",
    "use_transport": """<userTransports><transport_id>loopback</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>""",
    "peers": """<metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
      <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>""",
}


def listens_first() -> bool:
    """Whether a node made under `our_profile` finds the others at once, whatever their profiles."""
    return _takes_our_profile() and _distro() == "jazzy"


@contextmanager
def our_profile(shared_memory: bool = True) -> Iterator[None]:
    """Call `rclpy.init` and make the process's first node in here: the profile is read then, and only then.

    Over shared memory a sender takes a lock of each subscriber's. One that is killed or suspended while it holds that
    lock blocks the sender for a second or more: just when a guard has a stop to send. UDP never waits for anyone.
    """
    if not shared_memory:
        os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    if not _takes_our_profile():
        yield
        return
    parts = dict.fromkeys(JAZZY | LOOPBACK, "") | (JAZZY if listens_first() else {})
    if not shared_memory and os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" and _distro() != "humble":
        parts |= LOOPBACK
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        print(PROFILE.format(**parts), file=file, flush=True)
        os.environ |= dict.fromkeys(PROFILE_VARIABLES, file.name)
        try:
            yield
        finally:
            for name in PROFILE_VARIABLES:  # a child process would take them for the user's
                del os.environ[name]


def uses_shared_memory() -> bool:
    maps = Path("/proc/self/maps")
    return maps.exists() and any(name in maps.read_text() for name in ("/dev/shm/fastrtps_", "/dev/shm/fastdds_"))


def _takes_our_profile() -> bool:
    has_own = any(map(os.environ.get, OWN_VARIABLES)) or any(Path(name).exists() for name in OWN_FILES)
    return not has_own and "fastrtps" in get_rmw_implementation_identifier()


def _distro() -> str:
    return os.environ.get("ROS_DISTRO", "jazzy")  # the wheels name none
