"""A stand-in for a Jetson, on which the installer really runs.

Its files lie over this computer's in a private namespace with no network. Python 3.10, pip 22.0.2 and the system's
packaging 21.3 are real, as on JetPack 6. NVIDIA's libraries and apt are stand-ins.
"""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

PROJECT = Path(__file__).parents[2]
LIBRARY = "opt/python/lib/python3.10"
BSP = "36.4.3-20250107174145"
SOURCE = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "pycuda"
version = "2025.1"
"""
ENSUREPIP = """
import os, shutil, sys, sysconfig
shutil.unpack_archive({wheel!r}, sysconfig.get_path("purelib"), "zip")
with open(os.open(sys.prefix + "/bin/pip", os.O_CREAT | os.O_WRONLY, 0o755), "w") as script:
    script.write(f'#!/bin/sh\\nexec {{sys.executable}} -m pip "$@"')
"""
PLUG_INS = """
import os, sys
if "edge.cli.check.libraries" in sys.orig_argv and os.path.exists("/var/installed/nvidia-l4t-gstreamer"):
    from nvidia_stand_ins import Decoder, Scaler, register
    register(nvv4l2decoder=Decoder, nvvidconv=Scaler)
"""
TENSORRT = """
import os, pwd
assert pwd.getpwuid(os.getuid()).pw_name == "rail-edge"
if "R36" in open("/etc/nv_tegra_release").read() and not os.path.exists("/var/installed/nvidia-l4t-dla-compiler"):
    raise ImportError("libnvdla_compiler.so: cannot open shared object file")
"""
PROGRAMS = {
    "dpkg-query": f"""case $4 in
        nvidia-l4t-core) echo {BSP} ;;
        nvidia-l4t-*) [ -e /var/installed/$4 ] && echo installed ;;
        *) echo installed ;;
    esac""",
    "apt-cache": f'echo "$2 | 36.4.7-20250918154033 | main"; echo "$2 | {BSP} | main"',
    "apt-get": """for word; do case $word in nvidia-l4t-*)
        [ ${word%=*} != nvidia-l4t-dla-compiler ] || grep -q R36 /etc/nv_tegra_release || exit 100
        echo $word >/var/installed/${word%=*} ;;
    esac; done""",
}


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def make_index(folder):
    """What pip may fetch, with a pycuda that has to be built."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest"]
    subprocess.run([*pip, folder / "stock", "--no-deps", "pip==22.0.2", "packaging==21.3", "pyparsing"], check=True)
    subprocess.run([*pip, folder, "pip", "setuptools", "hatchling", "numpy<2"], check=True)
    write(folder / "pycuda-2025.1/pyproject.toml", SOURCE)
    write(folder / "pycuda-2025.1/pycuda/driver.py", "init = Device = lambda *_: None")
    with tarfile.open(folder / "pycuda-2025.1.tar.gz", "w:gz") as archive:
        archive.add(folder / "pycuda-2025.1", "pycuda-2025.1")
    return folder


def can_lay_files_over(folder):
    """It takes root, and a container's own overlay cannot hold another."""
    mount = "mkdir top work && mount -t overlay -o lowerdir=/etc,upperdir=top,workdir=work none /etc"
    return subprocess.run(["unshare", "--mount", "--net", "sh", "-c", mount], cwd=folder).returncode == 0


class Jetson:
    def __init__(self, folder, index, release):
        self.files, self.checkout, self._index = folder / "files", folder / "checkout", index
        self.site = self.files / "site"
        write(self.files / "etc/nv_tegra_release", f"# {release} (release), REVISION: 4.3\n")
        for name, text in PROGRAMS.items():
            write(self.files / "usr/local/sbin" / name, f"#!/bin/sh\n{text}\n", 0o755)
        write(
            self.files / "usr/sbin/ldconfig",
            "#!/bin/sh\necho libnvrtc.so; ls /var/installed/*dla* 2>/dev/null | sed s/.*/libnvdla_compiler.so/",
            0o755,
        )
        (self.files / "var/installed").mkdir(parents=True)
        self._add_python()
        for name in ("edge", "calibration", "export", "scripts", "systemd"):
            shutil.copytree(PROJECT / name, self.checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(PROJECT / "README.md", self.checkout)
        # The libraries that the unit needs are borrowed from the tests' own Python, which saves installing them.
        project = (PROJECT / "pyproject.toml").read_text()
        for key, wanted in ("dependencies", []), ("gpu", ["pycuda"]):
            project = re.sub(rf"^{key} = \[\n.*?^\]", f"{key} = {wanted}", project, flags=re.MULTILINE | re.DOTALL)
        write(self.checkout / "pyproject.toml", project)

    def _add_python(self):
        site, (pip,) = self.site, self._index.glob("stock/pip-*")
        for name, target in ("bin/python3", "bin/python3.10"), ("lib/libpython3.10.so.1.0",) * 2:
            (self.files / "usr" / name).parent.mkdir(exist_ok=True)
            (self.files / "usr" / name).symlink_to(f"/opt/python/{target}")
        write(self.files / LIBRARY / "ensurepip/__main__.py", ENSUREPIP.format(wheel=str(pip)))
        write(site / "tensorrt.py", TENSORRT)
        write(site / "cuda/bindings/nvrtc.py", "def nvrtcVersion(): return 0, 12, 6")
        write(site / "sitecustomize.py", PLUG_INS)
        shutil.copy(PROJECT / "tests/sources/nvidia_stand_ins.py", site)
        for wheel in set(self._index.glob("stock/*")) - {pip}:
            shutil.unpack_archive(wheel, site, "zip")
        own = ("pip", "setuptools", "_distutils", "pkg_resources", "__pycache__")
        for library in Path(sysconfig.get_path("purelib")).iterdir():
            is_metadata = library.suffix in (".pth", ".dist-info") and not library.name.startswith("numpy-")
            if not (is_metadata or library.name.startswith(own) or (site / library.name).exists()):
                (site / library.name).symlink_to(f"/opt/libraries/{library.name}")

    def run(self, command):
        """In the checkout, as root. What it changes is kept in `files`."""
        script = f"""set -e; top={shlex.quote(str(self.files))}
            lay() {{
                mkdir -p "$top$2" "$top.work$2"
                mount -t overlay -o "lowerdir=$1,upperdir=$top$2,workdir=$top.work$2" none "$3"
            }}
            mount -t tmpfs none /run; mkdir /run/python /run/libraries
            lay {shlex.quote(sys.base_prefix)} /opt/python /run/python
            mount --bind {shlex.quote(sysconfig.get_path("purelib"))} /run/libraries
            for folder in /etc /usr /var; do lay $folder $folder $folder; done
            mkdir -p "$top/program" && mount --bind "$top/program" /opt && mkdir -p /opt/python /opt/libraries
            mount --bind /run/python /opt/python; mount --bind /run/libraries /opt/libraries
            mount --bind "$top/site" /{LIBRARY}/site-packages
            {command}"""
        pip = {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self._index)}
        pip |= {"PIP_COMPILE": "0", "PIP_NO_CACHE_DIR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        environment = pip | {"PATH": "/usr/local/sbin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8"}
        command = ["unshare", "--mount", "--net", "bash", "-c", script]
        return subprocess.run(command, cwd=self.checkout, env=environment, capture_output=True, text=True)
